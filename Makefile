PYTHON ?= python3
BIN := .venv/bin
BENCH ?= commands polling history transcript conversation recall sessions
LIVE_TESTS ?= -n 4 tests/live
TESTS ?= -n 4

unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick soak bench picture night e2e lint setup tmux
.PHONY: test-oldest-tmux test-newest-tmux test-lowest test-newest

demo: setup
	@$(BIN)/tmbridge demo

test: setup
	$(BIN)/pytest -q -n 4

quick: setup
	$(BIN)/pytest -q tests/unit

test-oldest-tmux: setup
	scripts/test-with tmux tmux=3.2a $(LIVE_TESTS)

test-newest-tmux: setup
	scripts/test-with tmux tmux $(LIVE_TESTS)

test-lowest: tmux
	scripts/test-with python python=3.11 lowest-direct $(TESTS)

test-newest: tmux
	scripts/test-with python python highest $(TESTS)

soak: setup
	TMBRIDGE_SOAK=1 $(BIN)/pytest -q -n 2 -rP tests/unit/writer/test_failed_writes.py \
		tests/live/test_failed_writes_to_users_files.py tests/live/test_faults.py tests/live/test_service.py

bench: setup
	$(BIN)/pip install -q -e '.[fastembed]'
	@for name in $(BENCH); do echo "## $$name"; PYTHONPATH=tests/support $(BIN)/python bench/$$name.py || exit; done

picture: setup
	PYTHONPATH=tests/support $(BIN)/python bench/picture.py

night: setup
	@PYTHONPATH=tests/support $(BIN)/python bench/night.py

e2e: setup
	LATEST=$(LATEST) e2e/run

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: tmux .venv/installed

tmux:
	@scripts/need tmux git

.venv/installed: pyproject.toml | tmux
	@scripts/check-versions $(PYTHON)
	$(PYTHON) -m venv .venv || { scripts/need python3-venv && $(PYTHON) -m venv --clear .venv; }
	@# The pip that comes with Python 3.11 takes twice as long.
	$(BIN)/pip install -q --no-compile --upgrade pip
	$(BIN)/pip install -q --no-compile -e '.[dev]'
	@touch $@
