PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: test demo bench chromium

test: .venv/installed chromium
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

demo: .venv/installed
	$(BIN)/python scripts/demo.py

bench: .venv/installed
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python scripts/bench_envs.py

# For the tests of the browser page.
chromium:
	@scripts/install_chromium.sh

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[dev,hub,onnx,sb3,server,train]'
	touch $@
