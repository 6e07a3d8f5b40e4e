PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
OLDEST_DATE := 2026-04-09T00:00:00Z

.PHONY: demo test test-quick test-oldest lint constraints

demo: .venv/installed
	$(BIN)/crowder demo --dag dags/suppliers.py

# A starved Airflow scheduler fails tasks that resume quickly, so tests with one, or with a cluster or a browser, run alone.
ALONE := $(addprefix tests/,operators parallel pipeline plugin review stewardship)

test: test-quick
	$(BIN)/pytest -m integration $(addprefix --ignore=,$(ALONE))
	$(BIN)/pytest -n0 -m integration $(ALONE)

test-quick: .venv/installed-dev
	$(BIN)/pytest -m "not integration"

# Our dependencies at their lower bounds, and theirs as they stood when Airflow 3.2.0 came out.
# The llm extra is younger than that, so its tests skip.
test-oldest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python 3.11 $(OLDEST)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(OLDEST)/bin/python \
		--resolution lowest-direct --exclude-newer $(OLDEST_DATE) -e '.[mturk,postgres,s3]' \
		'apache-airflow-providers-git>=0.3'
	$(BIN)/uv pip install --quiet --python $(OLDEST)/bin/python build faker playwright pytest pytest-timeout pytest-xdist
	$(BIN)/uv pip install --quiet --python $(OLDEST)/bin/python --exclude-newer $(OLDEST_DATE) google-cloud-bigquery
	$(OLDEST)/bin/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --extra dev \
		--no-header --no-annotate --output-file constraints-lock.txt pyproject.toml
	sed -i "s/^apache-airflow==.*/$$(grep ^apache-airflow== constraints-lock.txt)/" constraints.txt

# uv installs Airflow in seconds, where pip takes minutes.
$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml constraints-lock.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints-lock.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints-lock.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints-lock.txt -e '.[dev]'
	touch $@
