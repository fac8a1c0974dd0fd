PYTHON ?= python3.15
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
SOURCES := app config core crawler db etl evaluation recommender simulator

# The editable install links each file under build/, so it is repeated when the file list changes.
FILES := $(shell find $(SOURCES) -type f ! -path '*/__pycache__/*' | sort | cksum | cut -d' ' -f1)
LINKED := build/linked-$(FILES)

.PHONY: install demo test test-large test-spark lint format generate bench bench-paper pins clean

install: $(LINKED)

demo: install
	$(BIN)/tagfield demo

test: install .venv/extra-test .venv/extra-serve
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile -m "not large and not spark"

test-large: install .venv/extra-test
	$(BIN)/pytest --quiet --numprocesses 2 -m large

test-spark: install .venv/extra-test .venv/extra-spark
	$(BIN)/pytest --quiet -m spark

lint: install .venv/extra-lint .venv/extra-serve
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/extra-lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# The API's typed keywords and the references, which follow from the settings and docstrings.
generate: install .venv/extra-lint
	$(BIN)/python tests/support/keywords.py
	$(BIN)/python docs/reference/generate.py

bench: install .venv/extra-bench .venv/extra-serve
	$(BIN)/python benchmarks/run.py

bench-paper: install .venv/extra-bench .venv/extra-serve
	$(BIN)/python benchmarks/run.py --paper-scale

# Versions only, for every platform. Needs uv.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.15 --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

clean:
	rm -rf .venv build *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(LINKED): pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable . --config-settings editable_mode=strict
	$(BIN)/python -m compileall -q build
	rm -f build/linked-* && touch $@

# One of pyproject.toml's extras.
.venv/extra-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb')) \
		['project']['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(PIP) --requirement $@.txt
	touch $@
