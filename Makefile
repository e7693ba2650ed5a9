PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: run test check

# A handful of questions through the sandbox, with no key. More flags: make run ARGS='--seed 1'
run: $(VENV)/has-runtime
	$(BIN)/scipro-agent run --mode sandbox --questions 'A1,B1,B1_vF' --noise 0,0.2 $(ARGS)

test: $(VENV)/has-dev
	$(BIN)/pytest -n 2 $(ARGS)

check: $(VENV)/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/has-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/has-runtime
