PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint gui benchmarks

demo: .venv/.installed
	$(BIN)/ildcad demo --out demo --overwrite

test: .venv/.installed-test
	Testing/install-system-packages
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gui: .venv/.installed-test
	$(BIN)/python -m Testing.slicerhost

benchmarks: .venv/.installed-test
	$(BIN)/python -m Testing.benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@ .venv/.installed
