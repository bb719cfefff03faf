PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench wheel

demo: $(VENV)/.product
	$(BIN)/kentroid fit examples/wine.csv --truth class -o demo-output

test: $(VENV)/.group-test
	$(BIN)/python -m kentroid.kernels.compiler.build
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.group-bench
	$(BIN)/python -m benchmarks $(ARGS)

wheel: $(VENV)/.product
	KENTROID_LEVELS=all $(BIN)/python -m pip wheel --no-deps --wheel-dir dist .

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.group-%: $(VENV)/.product
	$(BIN)/python -m pip install --quiet --editable ".[dask]" --group $*
	touch $@
