PYTHON ?= python3
BIN := .venv/bin
BUF := .venv/buf/node_modules/.bin/buf
NODE_EXAMPLE := examples/node_simulator/node_modules
STUBS ?= proto
# The protocol of the latest release, from `buf build proto --exclude-source-info`.
RELEASED_PROTOCOL := tests/stored/protocol-0.4.0.binpb
# `all` also repeats there the tests that do not depend on the database, such as the browser's.
ON_POSTGRESQL ?= stored
# Three workers keep two cores busy, since many tests wait for a service or a browser.
PYTEST := $(BIN)/pytest -n 3 --dist loadgroup --durations 20

export TEST_TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/maproom/test-tools
AXE := $(TEST_TOOLS)/axe/node_modules/axe-core
export PATH := $(PATH):$(TEST_TOOLS)/bin
# The tests start hundreds of processes, and each would make anew the bytecode that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-quick lint compiled bytecode stubs references test-programs

run: .venv/installed
	@$(BIN)/maproom up $(ARGS)

# Debian's pg_virtualenv runs a command beside a PostgreSQL that is thrown away afterwards.
test:
	$(MAKE) --jobs 2 --output-sync compiled test-programs lint bytecode $(NODE_EXAMPLE) $(AXE)
	MAPROOM_TEST_POSTGRESQL=$(ON_POSTGRESQL) pg_virtualenv -t \
		$(PYTEST) --junit-xml build/test-results.xml

test-quick:
	$(MAKE) --jobs 2 --output-sync compiled test-programs lint bytecode $(NODE_EXAMPLE)
	$(PYTEST) -m "not slow" -k "not postgresql" tests/unit tests/integration \
		tests/system/test_docs.py tests/system/test_protocol.py

lint: .venv/installed-dev $(BUF)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BUF) lint proto
	$(BUF) format proto --diff --exit-code
	$(BUF) breaking proto --against $(RELEASED_PROTOCOL)

compiled: .venv/installed-dev
	$(BIN)/python -c "from maproom.runtime.compilation import *; ensure_compiled(print)"

# Otherwise every process of the first stacks would compile the same modules at the same time.
bytecode: .venv/installed-dev
	ORT_DISABLE_TELEMETRY=1 $(BIN)/python -c "import alembic.command, grpc.aio, maproom.decision.service, \
		maproom.gateway.service, maproom.inference.service, maproom.trainer.service, \
		playwright.sync_api, psycopg, streamlit.web.bootstrap, maproom.trainer.run.pipeline"

stubs:
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m grpc_tools.protoc -I proto \
		--python_out=$(STUBS) --grpc_python_out=$(STUBS) \
		--mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet:$(STUBS) proto/maproom/*/*.proto

references: .venv/installed-dev
	$(BIN)/python tools/generate_references.py docs/reference

# After the virtual environment, because only one apt-get can run at a time.
test-programs: | $(BIN)/python
	tools/install_programs.sh tests

$(BIN)/python:
	PYTHON=$(PYTHON) tools/install_programs.sh venv
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	@touch $@

# The tests run against one release of torch; users may install any later one.
.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile torch==2.13.0 -e ".[train,cluster,postgres,dev]"
	@touch $@ .venv/installed

$(BUF): | test-programs
	npm install --silent --prefix .venv/buf @bufbuild/buf@1.76.0

$(AXE): | test-programs
	npm install --silent --prefix $(TEST_TOOLS)/axe axe-core@4.14.2

$(NODE_EXAMPLE): examples/node_simulator/package.json | test-programs
	npm install --silent --no-package-lock --prefix examples/node_simulator
	@touch $@
