PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint system

demo: system .venv/demo-ready
	$(BIN)/napari-ibd demo

test: .venv/test-ready
	@sh scripts/system-packages.sh chromium
	$(BIN)/pytest

lint: .venv/test-ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/mkdocs build

system:
	@sh scripts/system-packages.sh

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The install holds a copy of napari.yaml, so a change to it needs a new one.
.venv/demo-ready: pyproject.toml napari.yaml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[pyside6]'
	@touch $@

.venv/test-ready: pyproject.toml napari.yaml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[pyside6,tensorflow]' --group dev
	@touch $@ .venv/demo-ready
