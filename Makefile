PYTHON ?= python3
WORDING ?= hub
# Notebooks to run at once. Use 1 if they have a large model to score.
JOBS ?= 2
# With an environment of your own: make test BIN=/its/bin/, or BIN= if it is active.
BIN ?= .venv/bin/
READY := $(if $(filter .venv/bin/,$(BIN)),.venv/.installed)
# The install leaves compiling to the first import, which must then be allowed to keep the result.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: analysis test test-slow lint lab scores benchmark

analysis: $(READY)  ## run the notebooks and write figures/
	$(BIN)python scripts/analysis.py --jobs $(JOBS)

# The tests' models are too small to use a second thread, so the cores go to separate tests.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)python -m pytest -n 2 --dist worksteal -m "not slow"

test-slow: $(READY)  ## a browser, llama.cpp, lm-eval, lost workers, the appendices, more controls
	OMP_NUM_THREADS=1 $(BIN)python -m pytest -n 2 --dist worksteal -m slow

lint: $(READY)
	$(BIN)ruff check .
	$(BIN)ruff format --check .
	$(BIN)mypy

lab: $(READY)
	$(BIN)python -m jupyterlab $(if $(filter 0,$(shell id -u)),--allow-root) \
		--LabApp.default_url=/lab/tree/notebooks

scores: $(READY)  ## compute whatever data/ lacks
	$(BIN)python scripts/scores.py --wording "$(WORDING)"

benchmark: $(READY)
	$(BIN)python benchmarks/without_a_model.py
	$(BIN)python benchmarks/against_lm_eval.py
	$(BIN)python benchmarks/watch.py
	$(BIN)python benchmarks/balanced.py
	$(BIN)python benchmarks/quick.py
	$(BIN)python benchmarks/estimate.py
	! command -v llama-server >/dev/null || $(BIN)python benchmarks/server.py

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install -q --no-compile -c constraints.txt -e ".[dev]"
	touch $@
