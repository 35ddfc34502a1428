# Needs only Python 3.11 or later. `make` sets up the rest inside this folder.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
WANTED := --editable '.[fast,dask,protoc]' --group dev
CHOSEN := -m 'not slow'

.PHONY: demo test test-all lint benchmark reference install pins

demo: WANTED := --editable '.[fast]'
demo: install
	$(BIN)/tapshift demo $(if $(PORT),--port $(PORT))

test: install
	PATH="$(CURDIR)/$(BIN):$$PATH" pytest --numprocesses 2 --dist loadgroup $(CHOSEN)

test-all: CHOSEN :=
test-all: test

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(BIN)/python -m benchmarks $(ONLY)

reference: install
	$(BIN)/python docs/make_reference.py > docs/reference.md
	$(BIN)/python docs/make_stub.py > service/library/commands.pyi

# Quick when nothing has changed; relinks the package when a source file was added.
install: $(BIN)/python
	$(UV) pip install --quiet --python $(BIN)/python --constraints constraints.txt $(WANTED)
	$(BIN)/python -m compileall -q build

pins: $(UV)
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file constraints.txt

$(BIN)/python: | $(UV)
	$(UV) venv --quiet --python $(PYTHON) .venv

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
