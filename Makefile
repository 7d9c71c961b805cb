PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: demo test setup lint bench

demo: .venv/installed
	$(BIN)/readerstudy demo --port $(PORT)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadfile $(ARGS)

setup: .venv/installed-dev

bench: .venv/installed$(if $(filter scoring mias,$(NAME)),-ai)$(if $(filter api storage fuzz pages,$(NAME)),-dev)
	$(if $(NAME),,$(error Name a benchmark, as in: make bench NAME=viewer))
	@$(BIN)/python -m benchmarks.$(NAME) $(ARGS)

# The types of the built-in models need their libraries. With those, their tests run too.
lint: .venv/installed-dev .venv/installed-ai node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx biome ci --error-on-warnings
	npx tsc

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/installed-ai: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[ai]'
	@touch $@ .venv/installed

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed

node_modules: package-lock.json
	npm ci
	@touch $@
