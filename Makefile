PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# uv is several times faster, where it is installed.
INSTALL := $(if $(shell command -v uv),uv pip install --python $(VENV),$(BIN)/pip install)
# Without cached bytecode, each of the many processes that the tests start is seconds slower.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test check dev

# A handful of questions through the sandbox, with no key. More flags: make run ARGS='--seed 1'
run: $(VENV)/has-runtime
	$(BIN)/scipro-agent run --mode sandbox --questions 'A1,B1,B1_vF' --noise 0,0.2 $(ARGS)

test: dev
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

check: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

dev: $(VENV)/has-dev

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-runtime: pyproject.toml | $(BIN)/pip
	$(INSTALL) --quiet --editable .
	touch $@

$(VENV)/has-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) --quiet --editable '.[dev]'
	touch $@ $(VENV)/has-runtime
