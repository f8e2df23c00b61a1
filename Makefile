PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
LIBRARIES := .venv-libraries

.PHONY: test check lint test-slow docs demo bench chromium

test: lint chromium
	$(BIN)/pytest --numprocesses auto

check: lint
	$(BIN)/pytest --numprocesses auto $(QUICK)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Ray writes a fatal error to the stderr descriptor and exits, so pytest must not capture that.
test-slow: .venv/installed $(LIBRARIES)/installed
	$(BIN)/pytest --capture=sys -m slow tests/slow

docs: .venv/installed
	$(BIN)/python scripts/tools/options_table.py > docs/options.md
	$(BIN)/mkdocs build

demo: .venv/installed
	$(BIN)/python scripts/demo.py

bench: .venv/installed
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python scripts/benchmarks/envs.py
	$(BIN)/python scripts/benchmarks/game_methods.py

# For the tests of the browser page.
chromium:
	@scripts/tools/install_chromium.sh

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[dev,hub,onnx,ray,sb3,server,train]'
	touch $@

# For the examples with other libraries. RLlib pins an older Gymnasium than constraints.txt does.
$(LIBRARIES)/installed: pyproject.toml constraints.txt
	test -x $(LIBRARIES)/bin/python || $(PYTHON) -m venv $(LIBRARIES)
	grep -v '^gymnasium==' constraints.txt > $(LIBRARIES)/constraints.txt
	$(LIBRARIES)/bin/python -m pip install --quiet --no-compile \
		--constraint $(LIBRARIES)/constraints.txt --editable . 'ray[rllib]' torch torchrl
	touch $@
