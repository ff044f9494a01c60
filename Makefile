PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The version that the tests and the measured figures use. The package accepts a range.
TORCH ?= torch==2.13.0

# UV=uv installs the rest several times faster than pip, but does not read pip's settings.
INSTALL := $(if $(UV),$(BIN)/uv pip install --python $(BIN)/python,$(BIN)/pip install --no-compile)

# Compiling all that pip installs takes minutes. Python compiles, and must keep, only what is used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(BIN)/synthtab generate --table examples/customers.csv

test: $(VENV)/.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder -rfEs

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --no-deps "$(TORCH)" $(UV)
	$(INSTALL) --quiet --editable ".[dev]"
	touch $@
