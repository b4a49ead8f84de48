PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
UV := $(BIN)/uv pip install --quiet
LOWEST := $(VENV)/lowest
# These need only the base install.
CORE_TESTS := tests/cli tests/config tests/core tests/engine tests/evals tests/goals tests/owasp tests/store
NEED_EXTRAS := ray or presidio or intrinsic or parquet or data_set or workbook or xlsx or any_file or every_sheet or picture_is_no

# uv compiles nothing as it installs. Where no bytecode is kept, every process that a test starts compiles its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-agent test pytest test-lowest lint benchmark docs

demo: $(VENV)/.demo
	$(BIN)/ares evaluate example_configs/quickstart.yaml

demo-agent: $(VENV)/.base
	$(BIN)/ares evaluate examples/mail_agent/ares.yaml

# The four installs run side by side, and the linters run beside the tests.
test:
	@$(MAKE) --no-print-directory --jobs 4 pytest lint

# torch's threads wait for each other at every step, so two are several times slower than one while a core is busy.
pytest: browser node-agent chat-apps $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

# The base install, with each dependency at the floor that pyproject.toml gives it.
test-lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(UV) --python $(LOWEST) --resolution lowest-direct --editable .
	$(UV) --python $(LOWEST) hypothesis pytest pytest-asyncio pytest-xdist
	$(LOWEST)/bin/pytest -m "not model" -k "not ($(NEED_EXTRAS))" $(CORE_TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: browser $(VENV)/.dev
	$(BIN)/python -m benchmarks

docs: $(VENV)/.dev
	$(BIN)/ares show reference > docs/reference.md
	$(BIN)/ares show schema > docs/config.schema.json

# The tests look at pages in Chromium, at PDFs through poppler and at images through tesseract, and espeak speaks.
.PHONY: browser
browser:
	@{ command -v chromium && command -v pdftoppm && command -v tesseract && command -v espeak-ng; } >/dev/null || .ci/install-browser

# One test agent is built on the Vercel AI SDK, which needs Node 22.
.PHONY: node-agent
node-agent: | $(BIN)/python
	@.ci/install-node-agent $(VENV)

.PHONY: chat-apps
chat-apps: | $(BIN)/uv
	@$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(VENV)/chat-apps
	@$(UV) --python $(VENV)/chat-apps --requirement tests/connectors/apps/requirements.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# uv installs several times faster. torch is left to pip, whose settings may name a build without CUDA.
$(BIN)/uv: | $(BIN)/python
	$(PIP) uv

$(VENV)/.torch: constraints.txt | $(BIN)/uv
	$(PIP) --no-deps --no-compile torch
	@touch $@

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/uv
	$(UV) --python $(VENV) --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.demo: pyproject.toml $(VENV)/.torch
	$(UV) --python $(VENV) --constraint constraints.txt --editable '.[hf]'
	@touch $@

$(VENV)/.dev: pyproject.toml $(VENV)/.torch
	$(UV) --python $(VENV) --constraint constraints.txt --editable '.[dev]'
	@touch $@
