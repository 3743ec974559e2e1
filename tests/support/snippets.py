"""Takes the code from a table's built pages, runs it, and compares the result with what the page says."""

import html
import re

import polars as pl

from support.output import read_json


class TablePage:
    def __init__(self, out, entry):
        path = out / entry["docPath"]
        self.name, self.doc = entry["fullyQualifiedName"], read_json(path)
        self.shape = entry["rowCount"], [column["name"] for column in self.doc["columns"]]
        section = path.with_suffix(".html").read_text().partition('id="read"')[2]
        found = re.findall(r"<figcaption>(\w+)</figcaption><pre[^>]*><code>(.*?)</code>", section, re.DOTALL)
        self.code = {library: html.unescape(code) for library, code in found}
        (self.markdown_code,) = re.findall(r"```python\n(.*?)\n```", path.with_suffix(".md").read_text(), re.DOTALL)

    @property
    def without_lakelore(self):
        return {library for library, code in self.code.items() if "import lakelore" not in code}

    def run(self, library, **names):
        exec(self.code[library], names)
        return names["table"].collect() if isinstance(names["table"], pl.LazyFrame) else names["table"]

    def check(self):
        """Runs every snippet but Spark's."""
        assert self.markdown_code == self.code["PyArrow"]
        for library in self.code.keys() - {"Spark"}:
            table = self.run(library)
            names = table.column_names if library == "PyArrow" else list(table.columns)
            assert (len(table), names) == self.shape, f"{self.name}: {self.code[library]}"


def table_pages(out):
    return {entry["fullyQualifiedName"]: TablePage(out, entry) for entry in read_json(out / "catalog.json")["tables"]}
