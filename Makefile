PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-cluster test-install lint typecheck format

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/sumsift demo

test: install
	$(BIN)/pytest

test-cluster: install $(if $(and $(shell command -v weed),$(shell command -v docker-compose)),,.servers)
	$(BIN)/pytest tests/cluster

.servers:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge seaweedfs docker-compose

test-install: install
	tests/install.sh

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the folder mapping in pyproject.toml, so it checks a copy laid out as installed.
typecheck: install
	rm -rf build/typecheck
	mkdir -p build/typecheck
	cp -pR src/sumsift build/typecheck/
	cp -pR flows storage tasks build/typecheck/sumsift/
	$(BIN)/mypy build/typecheck/sumsift

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
