# Ray has no build for a later Python, and the tests need it.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready
NODE_READY := node_modules/.ready
SMOKE_VENV := build/smoke-venv
UV := build/uv-venv/bin/uv

# Most of PyTorch is never imported, so modules are compiled when they are first used, and kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo tools test test-slow smoke docs bench lint format

demo: $(READY)
	$(BIN)/wakecast demo

tools: $(READY) $(NODE_READY)

test: $(READY) $(NODE_READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

test-slow: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 -m slow

# The plain install, without extras, at the lowest version of each dependency that pyproject.toml allows.
smoke: $(UV)
	$(UV) venv --quiet --clear --python $(dir $(UV))python $(SMOKE_VENV)
	$(UV) pip install --quiet --python $(SMOKE_VENV) --resolution lowest-direct --reinstall-package wakecast .
	$(UV) pip install --quiet --python $(SMOKE_VENV) pytest
	OMP_NUM_THREADS=1 $(SMOKE_VENV)/bin/pytest --noconftest tests/smoke.py

docs: $(READY)
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# The manual's figures are for REPORTS=a day of NOAA's, as CSV. Without it, made-up traffic is timed.
bench: $(READY)
	$(BIN)/python benchmarks/speed.py $(REPORTS)

lint: $(READY) $(NODE_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx eslint .

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

# In a venv of its own, so that `smoke` need not wait for PyTorch.
$(UV): .python-version
	$(PYTHON) -m venv --clear build/uv-venv
	$(dir $(UV))python -m pip install --quiet uv

$(NODE_READY): package.json package-lock.json
	npm ci --no-audit --no-fund
	touch $@
