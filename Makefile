PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python
MIN_PYTHON := 3.15
VERSION_CHECK := -c 'import sys; sys.exit(sys.version_info < tuple(map(int, "$(MIN_PYTHON)".split("."))))'
ENVIRONMENT := .venv/python-$(MIN_PYTHON)
INSTALL_PSYCHOPY := $(BIN)/python -P -m yoked.stimuli.renderers.psychopy
# Each pytest worker has one core, so a test starts a process pool only where it passes `jobs`.
ONE_CORE := OMP_NUM_THREADS=1 LOKY_MAX_CPU_COUNT=1
PACKAGE_LINKS := $(addprefix src/yoked/,agents data experiment modeling stimuli)

# Tests start hundreds of processes, which would each compile all that they import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo lab test lint test-tools test-psychopy test-stan

demo: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" yoked demo

lab: .venv/installed
	$(INSTALL_PSYCHOPY)

test: $(BIN)/uv
	$(MAKE) --jobs 3 test-tools test-psychopy test-stan
	$(ONE_CORE) $(BIN)/pytest --numprocesses 2 --dist worksteal

# A test whose tool could not be installed skips, or in CI fails.
test-tools:
	sh tests/install-system-packages.sh
	-npm install --prefix examples --no-package-lock --no-audit --no-fund --silent

test-psychopy: .venv/installed-dev
	-$(INSTALL_PSYCHOPY)

# Installs CmdStan and compiles the program of most tests, which both workers would wait for.
test-stan: .venv/installed-dev
	-$(BIN)/python -P -c 'import yoked; yoked.check_term("kalman")'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Static tools cannot follow package-dir in pyproject.toml, so they read these links.
$(PACKAGE_LINKS):
	ln -s ../../$(notdir $@) $@

# Replaces an environment that is missing, broken or made by an older Python.
$(ENVIRONMENT):
	@$(PYTHON) $(VERSION_CHECK) || { \
	    echo "yoked needs Python $(MIN_PYTHON) or later, but '$(PYTHON) --version' prints:" \
	        "$$($(PYTHON) --version 2>&1)"; \
	    echo "Select another interpreter, as in: make PYTHON=python$(MIN_PYTHON) $(MAKECMDGOALS)"; \
	    exit 1; } >&2
	@$(BIN)/python $(VERSION_CHECK) 2>/dev/null || $(PYTHON) -m venv --clear .venv
	touch $@

# uv installs torch's gigabytes of libraries several times faster than pip.
$(BIN)/uv: $(ENVIRONMENT)
	$(BIN)/python -m pip install --quiet uv
	touch $@

.venv/installed: pyproject.toml $(BIN)/uv
	$(INSTALL) .venv --editable . --compile-bytecode
	touch $@

.venv/installed-dev: pyproject.toml $(BIN)/uv | $(PACKAGE_LINKS)
	$(INSTALL) .venv --editable ".[cluster,dev]"
	touch .venv/installed $@
