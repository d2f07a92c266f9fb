PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FOLDERS := common corpus kb model knowledge runs sheets review transforms pipeline

# PyPI's torch for Linux brings 5 GB of CUDA libraries. For those, set this to nothing.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
CPU_TORCH = $(BIN)/pip install --quiet --retries 1 torch --index-url $(TORCH_INDEX)

# The data sets that the shipped weights learn from: docs/reference/training.md says what they are.
TABLELINK_DATA ?= ../shared/data
export TABLELINK_DATA

.PHONY: demo test lint docs models src

demo: .installed
	$(BIN)/tablelink link examples/pages --kb examples/kb --output demo
	@$(BIN)/python examples/show_links.py demo

test: .installed-dev
	$(BIN)/python -m pytest -q

lint: .installed-dev src
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Rewrites the guides' output and pictures, and the page of options. The pictures need Chromium.
docs: .installed-dev
	REFRESH_DOCS=1 $(BIN)/python -m pytest -q tests/docs

models: .installed-dev
	$(BIN)/pip install --editable '.[models]'
	PATH="$(abspath $(BIN)):$$PATH" model/shipped/train-all

# Links that show the folders as the package `tablelink`, for mypy and editors.
src:
	mkdir -p src/tablelink
	for folder in $(FOLDERS); do ln -sfn ../../$$folder src/tablelink/$$folder; done

.installed: setup.py $(VENV)/pyvenv.cfg
	$(if $(TORCH_INDEX),$(CPU_TORCH) || echo "Taking torch from the usual index")
	$(BIN)/pip install --editable .
	touch $@

.installed-dev: .installed
	$(BIN)/pip install --editable '.[test,lint]'
	touch $@

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
