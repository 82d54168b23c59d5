PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# Tests marked `tools` need the programs in .ci/install-tools. .ci/run runs them too.
TESTS ?= -m "not tools"

.PHONY: demo test lint install constraints

demo: $(INSTALLED)
	$(BIN)/nextfix demo

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(TESTS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -c "from nextfix_services.worker.assembly import warm_up; warm_up()"
	touch $@

# Pins the dependencies of the dependencies. Needs uv.
constraints:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-annotate --no-header --output-file constraints.txt
