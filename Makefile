PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint benchmark docs

demo: $(VENV)/.demo
	$(BIN)/ares evaluate example_configs/quickstart.yaml

test: lint browser
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks

docs: $(VENV)/.dev
	$(BIN)/ares show reference > docs/reference.md
	$(BIN)/ares show schema > docs/config.schema.json

# The tests look at pages in Chromium, and at PDFs through poppler.
.PHONY: browser
browser:
	@{ command -v chromium && command -v pdftoppm; } >/dev/null || .ci/install-browser

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[hf]'
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch $@
