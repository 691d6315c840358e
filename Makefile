PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint faults bench accuracy install

demo: install
	$(BIN)/clearcast demo $(ARGS)

test: .venv/dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: .venv/dev
	CLEARCAST_FAULTS=full $(BIN)/pytest tests/faults tests/deploy/test_install.py -s

bench: .venv/dev
	$(BIN)/python -m tests.benchmarks.speed $(ARGS)

accuracy: .venv/dev
	$(BIN)/python -m tests.benchmarks.accuracy
	$(BIN)/python -m tests.benchmarks.power_accuracy

install: .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	touch $@ .venv/installed
