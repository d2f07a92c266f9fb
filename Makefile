PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: .installed
	$(BIN)/tablelink link examples/pages --kb examples/kb --output out/demo
	@$(BIN)/python examples/show_links.py out/demo

test: .installed
	$(BIN)/python -m pytest -q

# mypy checks the installed wheel, since only there do the folders form the package `tablelink`.
lint: .installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --target build/wheel .
	cd build/wheel && $(abspath $(BIN))/mypy --config-file $(CURDIR)/pyproject.toml \
		$(addprefix -p tablelink.,corpus kb model transforms pipeline)

.installed: setup.py $(VENV)/pyvenv.cfg
	$(BIN)/pip install --editable '.[test,lint]'
	touch $@

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
