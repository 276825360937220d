# Each target sets up what it needs in .venv. PYTHON=/path/to/python picks the interpreter.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo tools test lint bench

demo: $(VENV)/.demo  ## ARGS=--web opens the monitor's page too
	@$(BIN)/fusewise demo $(ARGS)

tools: $(VENV)/.dev  ## after this, `test` and `lint` can run side by side

test: tools
	$(BIN)/python -m compileall -q runtime training  # the tests start hundreds of processes
	$(BIN)/pytest -q -n auto --dist loadfile --no-loadscope-reorder $(ARGS)

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# aeon's MiniRocket runs on the latest scikit-learn, though aeon asks for an older one.
bench: $(VENV)/.bench  ## needs FUSEWISE_DATA
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps 'aeon>=1.7'
	$(BIN)/python benchmarks/sweep.py
	$(BIN)/python benchmarks/input_speed.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/live.py

$(VENV)/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
