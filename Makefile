# Each target does its own set-up, given Python 3.10+ and a JDK 17+.
# VENV=path reuses an environment, and the torch in it.
VENV ?= .venv
PYTHON ?= python3
GRADLE ?= $(CURDIR)/tools/gradle
# The number of test processes. Each has a JVM, and runs whole files.
JOBS ?= logical
PYTEST = "$(BIN)/python" -m pytest -n $(JOBS) --maxprocesses 4 --dist loadfile
BIN := $(abspath $(VENV))/bin
export PYTHONPATH := $(CURDIR)$(if $(PYTHONPATH),:$(PYTHONPATH))

.PHONY: api demo test integration lint format bench soak gpu stress jar deps clean

demo: env-demo
	"$(BIN)/python" examples/digits/train.py

test: env-test deps
	"$(GRADLE)" --quiet test
	$(PYTEST) -m "not slow"

integration: env-integration deps
	$(PYTEST) -m slow

lint: env-lint
	"$(BIN)/python" -m ruff check .
	"$(BIN)/python" -m ruff format --check .
	"$(BIN)/python" -m mypy
	"$(GRADLE)" --quiet checkFormat lint javadoc

format: env-lint
	"$(BIN)/python" -m ruff check --fix-only .
	"$(BIN)/python" -m ruff format .
	"$(GRADLE)" --quiet format

bench: env-bench deps
	"$(GRADLE)" --quiet --stop
	"$(BIN)/python" -m benchmarks $(ARGS)

soak: env-bench
	"$(BIN)/python" -m benchmarks.soak $(ARGS)

# No set-up, since a machine with a GPU may have no network. Without VENV it uses PYTHON.
gpu:
	"$(or $(wildcard $(BIN)/python),$(PYTHON))" tools/gpu.py $(ARGS)

stress:
	"$(GRADLE)" --quiet stress --args="$(or $(ARGS),-m quick)"

api: env-test deps
	"$(BIN)/python" tools/list_api.py

jar:
	$(PYTHON) tools/build_jar.py --gradle "$(GRADLE)"

deps:
	"$(GRADLE)" --quiet deps

# Installs the package with one of its extras, unless this pyproject.toml's is there already.
env-%: jar
	@test -x "$(BIN)/python" || $(PYTHON) -m venv "$(VENV)"
	@"$(BIN)/python" -m pip --version >/dev/null 2>&1 || "$(BIN)/python" -m ensurepip
	@cmp -s pyproject.toml "$(BIN)/../.pybridge-$*" || { \
	  "$(BIN)/python" -m pip install --editable ".[$*]" && cp pyproject.toml "$(BIN)/../.pybridge-$*"; }

clean:
	rm -rf build java/*/build dist pybridge/*.jar
