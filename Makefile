PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
LIBRARIES := .venv-libraries
# The files of tests that take a few seconds at most.
QUICK := tests/test_game.py tests/test_batch.py tests/test_atomic.py tests/records tests/render \
	$(addprefix tests/envs/test_,aec.py first_and_last.py release_1.py) \
	$(addprefix tests/release_1/test_,pickles.py stored_files.py) tests/policies/test_specs.py \
	tests/search/test_alphabeta.py tests/agents/mcts tests/agents/zoo/test_zoo.py \
	$(addprefix tests/agents/test_,analysis.py checkpoints.py cli.py ensemble.py) \
	$(addprefix tests/agents/nets/test_,hex_line.py inference.py registry.py) \
	$(addprefix tests/agents/train/test_,config.py games.py learner.py replay.py schedule.py) \
	$(addprefix tests/agents/arena/test_,openings.py statistics.py) \
	$(addprefix tests/agents/server/test_,htttx_api.py study.py)

.PHONY: test check lint kernels checked-kernels test-slow docs demo bench chromium

# mypy and the compiler each use one core, so they run side by side.
test: .venv/installed chromium
	$(MAKE) --jobs 3 lint kernels checked-kernels
	$(BIN)/pytest --numprocesses auto

check: lint
	$(BIN)/pytest --numprocesses auto $(QUICK)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kernels: .venv/installed
	$(BIN)/hexenv compile > /dev/null

checked-kernels: .venv/installed
	NUMBA_BOUNDSCHECK=1 $(BIN)/hexenv compile > /dev/null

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
	$(INSTALL) --editable '.[dev,hub,minari,onnx,ray,sb3,server,train]'
	touch $@

# For the examples with other libraries. RLlib pins an older Gymnasium than constraints.txt does.
$(LIBRARIES)/installed: pyproject.toml constraints.txt
	test -x $(LIBRARIES)/bin/python || $(PYTHON) -m venv $(LIBRARIES)
	grep -v '^gymnasium==' constraints.txt > $(LIBRARIES)/constraints.txt
	$(LIBRARIES)/bin/python -m pip install --quiet --no-compile \
		--constraint $(LIBRARIES)/constraints.txt --editable . 'ray[rllib]' tianshou torch torchrl
	touch $@
