PYTHON ?= python3
BIN := .venv/bin
PYTEST := pytest --numprocesses auto --maxprocesses 8 --dist worksteal
LOWEST := build/lowest
LOWEST_TESTS := tests/cli tests/reading tests/test_against_r.py tests/test_packaging.py tests/figures/test_files.py \
	tests/faults/test_machine_faults.py tests/faults/test_formulas.py tests/pipelines/test_users_models.py \
	tests/study/test_runs.py
EXPERIMENTS ?= $(basename $(notdir $(wildcard experiments/*.toml)))

.PHONY: run test test-slow test-lowest lint figures experiments

run: .venv/installed
	$(BIN)/simstudy run steyerberg2001

# git tracks these files and changes them, so no record of outputs is kept beside them.
figures: .venv/installed
	$(BIN)/simstudy redraw $(addprefix figures/,$(EXPERIMENTS))
	rm -f figures/*/.simstudy-outputs

# Each starts afresh, since a finished run would compute nothing. Only the figures that are kept here are replaced.
experiments: .venv/installed
	set -e; for name in $(EXPERIMENTS); do \
		rm -rf build/experiments/$$name; \
		$(BIN)/simstudy run experiments/$$name.toml --out build/experiments/$$name; \
		for kept in figures/$$name/*; do cp build/experiments/$$name/figures/$$(basename $$kept) $$kept; done; \
	done

test: .venv/installed-dev
	$(BIN)/$(PYTEST) -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/$(PYTEST) -m slow

# A short suite in a second environment, which has the lowest declared version of every dependency.
test-lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --extra dask pyproject.toml \
		--output-file $(LOWEST)/requirements.txt >/dev/null
	$(BIN)/uv pip install --quiet --python $(LOWEST) --requirements $(LOWEST)/requirements.txt --editable . \
		hypothesis odfpy openpyxl pytest pytest-xdist xlwt
	$(LOWEST)/bin/python -c "from simstudy import kernels; kernels.compile_all()"
	$(LOWEST)/bin/$(PYTEST) -m "not slow" $(LOWEST_TESTS)
	$(LOWEST)/bin/$(PYTEST) tests/study/test_cluster.py -k "identical or adaptive"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/python -c "from simstudy import kernels; kernels.compile_all()"
	touch $@ .venv/installed
