PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test check smoke bench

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

smoke: install
	$(BIN)/pytest -m smoke

bench: install
	$(BIN)/python benchmarks/training_step.py
	$(BIN)/python benchmarks/vit_step.py
	$(BIN)/python benchmarks/vit_fold.py
	$(BIN)/python benchmarks/smmt_step.py
	$(BIN)/python benchmarks/sparse_attention.py
	$(BIN)/python benchmarks/explaining.py
	$(BIN)/python benchmarks/search_memory.py
	$(BIN)/python benchmarks/energy_overhead.py
	$(BIN)/python benchmarks/heads.py
	$(BIN)/python benchmarks/indexing.py
	$(BIN)/python benchmarks/planted_atrophy.py --out out/planted-atrophy
	$(BIN)/python benchmarks/serving.py $(or $(MODEL),out/demo)
