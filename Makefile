PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint stubs bench

run: $(VENV)/.run
	$(BIN)/evolane run walker-neat $(ARGS)

test: lint
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python tools/stubs.py --check

stubs: $(VENV)/.test
	$(BIN)/python tools/stubs.py

bench: $(VENV)/.bench
	for name in engine car runs serving breeding sac; do $(BIN)/python -m benchmarks.$$name || exit; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: EXTRAS = cpu
$(VENV)/.test: EXTRAS = cpu,train,dev
$(VENV)/.bench: EXTRAS = cpu,train,bench
$(VENV)/.run $(VENV)/.test $(VENV)/.bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$(EXTRAS)]'
	touch $@
