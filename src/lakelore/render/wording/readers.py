"""Python that reads a table. It goes through lakelore wherever another library might give other rows or columns."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lakelore.model.addresses import Address
from lakelore.model.documents import TableDoc
from lakelore.model.schema import column_paths
from lakelore.privacy.personal_values import MASK
from lakelore.sources.formats import format_named

_ARROW_TYPES = {"INT": "int32", "BIGINT": "int64", "DATE": "date32", "STRING": "string"}
_POLARS = "import polars as pl"
_CATALOG_URI = re.compile(r"(uc|glue)://(.*)", re.DOTALL)


class _Call(NamedTuple):
    """An expression, and the imports that it needs."""

    code: str
    imports: Sequence[str] = ()

    def within(self, template: str, *imports: str) -> "_Call":
        return _Call(template.format(self.code), (*imports, *self.imports))

    def script(self) -> str:
        imports = sorted(self.imports, key=lambda line: (line.startswith("from"), line))
        masked = f"# Replace {MASK} with the value that the catalog withholds.\n" if MASK in self.code else ""
        return "\n".join([*imports, *([""] if imports else []), f"{masked}table = {self.code}"])


def readers(doc: TableDoc) -> list[tuple[str, str]]:
    """Returns each library's name, and the Python that reads the table with it."""
    return [(library, call.script()) for library, call in _calls(doc)]


def _calls(doc: TableDoc) -> Iterator[tuple[str, _Call]]:
    # A table keeps its catalog's URI if only a query engine can read it, as with a view.
    if listed := _CATALOG_URI.fullmatch(doc.uri):
        yield "Spark", _in_session(doc, doc.address.name if doc.address else listed[2].split("."))
        return
    libraries = () if doc.address else doc.libraries
    arrow, pandas, polars = _in_python(doc, libraries)
    yield from (("PyArrow", arrow), ("pandas", pandas))
    if _fits_polars(doc):
        yield "Polars", polars
    if "spark" in libraries:
        load = f'spark.read.format("{doc.format}").load({_literal(doc.metadata_file or doc.uri)})'
        yield "Spark", _without_bookkeeping(doc, load)
    elif doc.address and doc.address.catalog in ("uc", "iceberg") and not format_named(doc.format).guesses_types:
        yield "Spark", _in_session(doc, doc.address.name)


def _in_python(doc: TableDoc, libraries: Sequence[str]) -> tuple[_Call, _Call, _Call]:
    """Returns the calls that give an Arrow table, a pandas dataframe and a Polars one."""
    arrow = _Call(_through_lakelore(doc, doc.address or Address()), ["import lakelore"])
    if "pyarrow" in libraries:
        dataset = _dataset(doc)
        arrow, lazy = dataset.within("{}.to_table()"), dataset.within("pl.scan_pyarrow_dataset({})", _POLARS)
        # By the files' metadata, pandas would turn a column into its index.
        return arrow, _as_pandas(arrow, ", ignore_metadata=True"), lazy
    if "deltalake" in libraries:
        delta = _Call(f"DeltaTable({_literal(doc.uri)})", ["from deltalake import DeltaTable"])
        lazy = _Call(f"pl.scan_delta({_literal(doc.uri)})", [_POLARS])
        return (
            delta.within("pa.table({}.scan())", "import pyarrow as pa"),
            delta.within('{}.to_pandas(engine="datafusion")'),  # The default engine refuses deletion vectors.
            lazy if "polars" in libraries else delta.within("pl.DataFrame({}.scan())", _POLARS),
        )
    if "pyiceberg" in libraries and doc.metadata_file:
        code = f"StaticTable.from_metadata({_literal(doc.metadata_file)}).scan().to_arrow()"
        arrow = _Call(code, ["from pyiceberg.table import StaticTable"])
    return arrow, _as_pandas(arrow), arrow.within("pl.DataFrame({})", _POLARS)


def _fits_polars(doc: TableDoc) -> bool:
    """Polars has no wider decimals, and renames a column that has no name."""
    inner = (path[-1] for path in column_paths(doc.columns, into_collections=True))
    return all(column.name for column in doc.columns) and all((column.precision or 0) <= 38 for column in inner)


def _as_pandas(arrow: _Call, options: str = "") -> _Call:
    """NumPy's types would round whole numbers beside nulls, and cannot hold every date."""
    return arrow.within(f"{{}}.to_pandas(types_mapper=pd.ArrowDtype{options})", "import pandas as pd")


def _through_lakelore(doc: TableDoc, address: Address) -> str:
    zone, has_times = doc.scan.options.timezone, any("timestamp" in each.data_type_display for each in doc.columns)
    options = f", timezone={_literal(zone)}" if has_times and zone != "UTC" else ""
    if not address.roots:
        table = f"{address.catalog}://{_dotted(address.name)}" if address.catalog else doc.uri
        return f"lakelore.read_table({_literal(table)}{options})"
    roots = ", ".join(_literal(root.uri) for root in address.roots)
    if rules := ", ".join(f"{_literal(rule.glob)}: {_literal(rule.layout)}" for rule in address.folders):
        options += f", folders={{{rules}}}"
    lake = f"lakelore.Lake({roots if len(address.roots) == 1 else f'[{roots}]'}{options})"
    return f"{lake}.read_table({_literal(address.name[0])})"


def _dataset(doc: TableDoc) -> _Call:
    options, imports = f', format="{doc.format}"', ["import pyarrow.dataset as ds"]
    keys = {column.name: _ARROW_TYPES[column.data_type] for column in doc.columns if column.partitioned}
    if "date32" in keys.values() or "int64" in keys.values():  # PyArrow would take these for text.
        fields = ", ".join(f'{_literal(name)}: "{kind}"' for name, kind in keys.items())
        options += f", partitioning=ds.HivePartitioning(pa.schema({{{fields}}}))"
        imports.append("import pyarrow as pa")
    elif keys:
        options += ', partitioning="hive"'
    return _Call(f"ds.dataset({_literal(doc.uri)}{options})", imports)


def _in_session(doc: TableDoc, name: Sequence[str]) -> _Call:
    return _without_bookkeeping(doc, f"spark.table({_literal(_dotted(name))})")


def _without_bookkeeping(doc: TableDoc, frame: str) -> _Call:
    extra = ", ".join(map(_literal, format_named(doc.format).hidden_columns))
    return _Call(f"{frame}.drop({extra})" if extra else frame)


def _dotted(name: Sequence[str]) -> str:
    """Spark and lakelore quote the parts of a name in the same way."""
    return ".".join(part if re.fullmatch(r"\w+", part, re.ASCII) else f"`{part.replace('`', '``')}`" for part in name)


def _literal(text: str) -> str:
    """Returns a Python string literal that is also safe in a Markdown fence."""
    return '"' + re.sub(r"[^\w/ .:=@-]", _in_literal, text) + '"'


def _in_literal(found: re.Match[str]) -> str:
    return f"\\x{ord(found[0]):02x}" if found[0] in '"<`' else repr(found[0])[1:-1]
