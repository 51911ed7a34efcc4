# Each target does its own set-up, in a virtual environment inside the checkout.
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST_OPTIONS := -q -n auto --maxprocesses 4 --ignore tests/training --ignore tests/browser
PYTEST := $(BIN)/pytest $(PYTEST_OPTIONS)
FLOORS ?= .venv-floors
UV := $(FLOORS)/bin/uv --quiet pip

.PHONY: demo test test-slow test-floors test-neo4j test-browser test-package lint install

demo: install
	$(BIN)/python scripts/demo.py

install: $(VENV)/base.installed

test: $(VENV)/test.installed
	$(PYTEST) -m "not slow"

# torch and LightGBM can crash when they share a process, so the tests of training run apart.
test-slow: $(VENV)/dev.installed
	$(PYTEST) -m slow
	$(BIN)/pytest -q tests/training

test-floors: $(FLOORS)/floors.installed
	$(FLOORS)/bin/pytest $(PYTEST_OPTIONS) -m "not slow"

test-neo4j: $(VENV)/dev.installed
	$(BIN)/python scripts/with_neo4j.py $(BIN)/pytest -q -m neo4j --require-neo4j --ignore tests/training

test-browser: $(VENV)/dev.installed
	$(BIN)/pytest -q tests/browser -m "not neo4j"

test-package: $(BIN)/python
	$(BIN)/python scripts/check_package.py

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(if $(PYTHON),,$(error Pipelore needs Python 3.11 or newer. Name one with PYTHON=...))
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/test.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/base.installed

$(VENV)/dev.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev,images,train]'
	touch $@ $(VENV)/test.installed $(VENV)/base.installed

# The oldest version of each dependency that pyproject.toml allows, and the newest test tools that fit.
$(FLOORS)/floors.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m venv --clear $(FLOORS)
	$(FLOORS)/bin/pip install --quiet --disable-pip-version-check uv
	$(UV) compile --python $(FLOORS) --resolution lowest-direct pyproject.toml -o $(FLOORS)/floors.txt
	$(UV) install --python $(FLOORS) -c $(FLOORS)/floors.txt --editable '.[dev]'
	touch $@
