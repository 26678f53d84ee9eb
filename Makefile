# Needs only make and Python 3.11 or later. Choose the interpreter with `make PYTHON=/path/to/python`.
PYTHON ?= $(firstword $(foreach name,python3 python3.14 python3.13 python3.12 python3.11 python,\
	$(shell $(name) -c '$(REQUIRE_PYTHON)' >/dev/null 2>&1 && echo $(name))) python3)
REQUIRE_PYTHON = import sys; sys.version_info >= (3, 11) or sys.exit("%s is Python %s." % (sys.executable, sys.version.split()[0]))
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check
REQUIREMENTS = pyproject.toml requirements.txt
EXTRAS = export browser documents sql s3
OLDEST = .venv/oldest
INSTALL_OLDEST = $(BIN)/uv pip install --quiet --python $(OLDEST)

# Tests and benchmarks start hundreds of crawls, and each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-oldest lint docs bench

demo: .venv/installed
	$(BIN)/sitewright demo

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal -m "not slow" $(ARGS)

# The rest: those on real database servers, Scrapyd and a browser, and those that wait.
test-slow: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal -m slow $(ARGS)

# The same tests on exactly the lower bounds of requirements.txt and the extras. The tools are then added at any version.
test-oldest: $(BIN)/pip
	$(INSTALL) uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(INSTALL_OLDEST) --resolution lowest-direct --requirement pyproject.toml $(addprefix --extra ,$(EXTRAS))
	$(BIN)/uv pip freeze --quiet --python $(OLDEST) > $(OLDEST)/bounds.txt
	$(INSTALL_OLDEST) --constraint $(OLDEST)/bounds.txt --editable '.[dev]' pip
	$(OLDEST)/bin/python -m pytest --numprocesses auto $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/reference/generate.py

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.compare $(ARGS)
	$(BIN)/python -m benchmarks.rendering

# pip, not python: a venv whose making failed half way has a python too.
$(BIN)/pip:
	@$(PYTHON) -c '$(REQUIRE_PYTHON)' || { \
		echo "Sitewright needs Python 3.11 or later. Install it, or name it: make PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: $(REQUIREMENTS) | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: $(REQUIREMENTS) | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch .venv/installed $@

.venv/installed-bench: $(REQUIREMENTS) benchmarks/requirements.txt | $(BIN)/pip
	$(INSTALL) --editable '.[browser]' --requirement benchmarks/requirements.txt
	@touch .venv/installed $@
