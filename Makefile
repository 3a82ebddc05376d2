PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: install demo test lint format gpu

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "maxminus needs Python 3.11 to 3.14: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/maxminus demo --data-dir .demo --port $(PORT)

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# With whatever Python has torch. It needs none of the service's packages.
gpu:
	$(PYTHON) -m pytest --noconftest tests/ml/learners/test_gpu.py
	$(PYTHON) -m benchmarks.gpu

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
