PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LOWEST ?= $(VENV)-lowest
PYTEST = pytest -q -n 2 --dist loadfile $(ARGS)

# The tests start many processes, and without bytecode each would parse the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-bounds test-lowest test-windows lint docs check-install peers

# Each target sets up its own virtual environment, and only what it needs.
demo: $(VENV)/.base
	@$(BIN)/python examples/schedule.py $(FILE)

test: $(VENV)/.test
	$(BIN)/python -m $(PYTEST) -m "not slow"

test-slow: $(VENV)/.test
	$(BIN)/python -m $(PYTEST) -m slow

test-bounds: $(VENV)/.test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m $(PYTEST)

# The oldest version that pyproject.toml allows of each dependency, with kernels of its own.
test-lowest: $(LOWEST)/.test
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/kernels $(LOWEST)/bin/python -m $(PYTEST)

test-windows:
	tests/windows.sh -q $(ARGS)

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

$(LOWEST)/.test: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python -m pip install -q "pip>=25.1"
	sed -n '/^dependencies/,/^\[dependency-groups/p' $< | grep -oE '"[^"]+>=[0-9.]+' \
		| sed -E 's/"|\[.*\]//g; s/>=/==/' > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install -q -c $(LOWEST)/pins.txt -e ".[all]" --group test
	@touch $@
