# Each target sets up what it needs in .venv. `make test PYTHON=python3.12` picks the interpreter.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test bench lint clean
.PRECIOUS: $(VENV)/has-%

demo: $(VENV)/has-core
	$(BIN)/parzen kde examples/faithful.csv -c eruptions
	$(BIN)/parzen kde examples/faithful.csv -c eruptions -c waiting -o faithful.png

test: $(VENV)/has-test
	$(BIN)/python -m pytest $(ARGS)

# `make bench ARGS="1 4"` runs those rows alone.
bench: $(VENV)/has-bench
	$(BIN)/python benchmarks/run.py $(ARGS)

# mypy reads the optional libraries' own annotations, so it needs them installed.
lint: $(VENV)/has-lint $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

clean:
	rm -rf $(VENV) build dist faithful.png

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".$(if $(filter core,$*),,[$*])"
	touch $@
