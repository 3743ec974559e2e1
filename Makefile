PYTHON ?= python3
BIN := .venv/bin
NPM_TOOLS := azurite@3.35.0 axe-core@4.14.1
QUICK_TOOLS := pytest pytest-xdist hypothesis duckdb faker pandas jsonschema mcp apprise aiosmtpd hudi fastavro[snappy,zstandard] \
	pyiceberg[pyiceberg-core,sql-sqlite]
# These need Spark, Sail, dbt, a browser or a server throughout, or take long.
SLOW_FILES := browser standardize tracking/test_open_lineage.py tracking/test_store.py \
	$(patsubst %,test_%.py,clouds dbt engines hardships leaks manual s3 spark_tables wheel)
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: setup demo quick test lint bench people pins schema

setup: .venv/.installed

# The environment grows in three steps, each at the pinned versions: lakelore alone, the quick tests' tools, everything.
.venv/.base: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -c requirements-dev.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.quick: .venv/.base
	$(INSTALL) -c requirements-dev.txt $(QUICK_TOOLS)
	touch $@

.venv/.installed: .venv/.base
	$(INSTALL) --no-deps -r requirements-dev.txt
	touch $@

demo: .venv/.base
	$(BIN)/lakelore demo

quick: .venv/.quick
	$(PYTEST) -m "not slow" $(addprefix --ignore=tests/,$(SLOW_FILES)) $(ARGS)

# The tests of Azure and of accessibility need these, and skip where there is no npm to install them.
.venv/.npm: .venv/.installed Makefile
	if command -v npm >/dev/null; then npm install --silent --no-save --prefix .venv $(NPM_TOOLS) && touch $@; fi

.venv/dbt/.installed: .venv/.installed requirements-dbt.txt
	$(PYTHON) -m venv .venv/dbt
	.venv/dbt/bin/pip install --quiet --no-deps -r requirements-dbt.txt
	touch $@

test: setup .venv/.npm .venv/dbt/.installed
	$(PYTEST) $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python bench/run.py $(ARGS)

schema: setup
	$(BIN)/python tests/support/schema.py

people: setup
	$(BIN)/python tools/people.py

pins:
	$(COMPILE) --all-extras --group dev pyproject.toml -o requirements-dev.txt
	$(COMPILE) --group dbt -o requirements-dbt.txt
