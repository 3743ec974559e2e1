"""A result laid out once, and shown as terminal text or as HTML for a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass

from lakelore.render.wording.figures import printable


@dataclass(frozen=True)
class Block:
    """Rows of cells. Without a header, each row is a label and its value."""

    title: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    right: Sequence[int] = ()
    """The indexes of the columns that hold figures, which are aligned right."""


@dataclass(frozen=True)
class TextReport:
    title: str
    blocks: Sequence[Block]
    notes: Sequence[str] = ()

    def text(self) -> str:
        parts = [printable(self.title)]
        for block in self.blocks:
            lines = _aligned([block.header, *block.rows] if block.header else block.rows, block.right)
            parts.append(
                "\n".join([printable(block.title), *(f"  {line}" for line in lines)] if block.title else lines)
            )
        return "\n\n".join(filter(None, [*parts, "\n".join(map(printable, self.notes))]))

    def html(self) -> str:
        from html import escape

        def row(cells: Sequence[str], tag: str, right: Sequence[int]) -> str:
            sides = ("right" if at in right else "left" for at in range(len(cells)))
            styled = (
                f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
            return f"<tr>{''.join(styled)}</tr>"

        parts = [f"<h3>{escape(self.title)}</h3>"]
        for block in self.blocks:
            head = f"<thead>{row(block.header, 'th', block.right)}</thead>" if block.header else ""
            body = "".join(row(cells, "td", block.right) for cells in block.rows)
            if block.title:
                parts.append(f"<h4>{escape(block.title)}</h4>")
            parts.append(f'<table style="margin-left:0">{head}<tbody>{body}</tbody></table>')
        parts += [f"<p><small>{escape(note)}</small></p>" for note in self.notes]
        # These classes keep MathJax from reading the text between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Displayable:
    """Gives a result `show()`, a text form and a notebook view."""

    __slots__ = ()

    def text_report(self) -> TextReport:
        raise NotImplementedError

    def show(self) -> None:
        print(self)

    def __str__(self) -> str:
        return self.text_report().text()

    def _repr_html_(self) -> str:
        return self.text_report().html()


def _aligned(rows: Sequence[Sequence[str]], right: Sequence[int]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[at]) if at in right else cell.ljust(widths[at]) for at, cell in enumerate(row)
        ).rstrip()
        for row in cells
    ]
