PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: install demo test test-quick test-cluster test-install lint typecheck format build/sumsift

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/sumsift demo

test: install
	$(BIN)/pytest $(PARALLEL)

test-quick: install
	$(BIN)/pytest $(PARALLEL) -m "not slow"

test-cluster: install $(if $(and $(shell command -v weed),$(shell command -v docker-compose),$(shell command -v ollama)),,.servers/bin/ollama)
	$(BIN)/pytest tests/cluster

.servers/bin/ollama:
	micromamba create --yes --quiet --prefix $(CURDIR)/.servers --channel conda-forge \
		seaweedfs docker-compose 'ollama=*=cpu*'

test-install: install
	tests/install.sh

lint: install build/sumsift
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build && ../$(BIN)/lint-imports ../pyproject.toml --no-cache --no-logo

typecheck: install build/sumsift
	$(BIN)/mypy build/sumsift

# mypy and import-linter cannot follow the folder mapping in pyproject.toml, so they check a copy
# that is laid out as the installed package is.
build/sumsift:
	rm -rf $@
	mkdir -p build
	cp -pR src/sumsift build/
	cp -pR flows storage tasks $@/

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
