PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test check check-install smoke bench

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/keras-ad demo --out out/demo

# Two test processes, each of which starts one worker where the product would start one a core.
# Reordering would leave the longest files, which have the fewest tests, to the end.
test: install
	LOKY_MAX_CPU_COUNT=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install: install
	PYTHON="$$(command -v $(PYTHON))" $(BIN)/pytest tests/check_install.py

smoke: install
	$(BIN)/pytest -m smoke

# ANTsPy needs an older SciPy than ours, so it has an environment of its own.
.venv/ants/.installed: | $(INSTALLED)
	$(PYTHON) -m venv .venv/ants
	.venv/ants/bin/pip install --quiet antspyx==0.6.3
	touch $@

bench: install .venv/ants/.installed
	$(BIN)/python benchmarks/bench.py
