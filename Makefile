PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-bounds lint docs check-install peers

# Each target sets up its own virtual environment, and only what it needs.
demo: $(VENV)/.base
	@$(BIN)/python examples/schedule.py $(FILE)

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n 2 --dist loadfile $(ARGS)

test-bounds:
	NUMBA_BOUNDSCHECK=1 $(MAKE) test

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

check-install:
	$(PYTHON) tests/check_install.py $(ARGS)

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

peers: $(VENV)/.test $(VENV)/.peers

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.test: $(VENV)/.base
	$(BIN)/python -m pip install -q -e ".[all]" --group test
	@touch $@

$(VENV)/.lint $(VENV)/.docs $(VENV)/.peers: $(VENV)/.%: $(VENV)/.base
	$(BIN)/python -m pip install -q --group $*
	@touch $@
