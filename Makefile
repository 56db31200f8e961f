PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
LOWEST := .venv-lowest

# The benchmarks' data, if it lies beside the checkout. Set these to use other copies.
DATA ?= ../shared/data
GENOMES ?= $(wildcard $(DATA)/genomes.json)
HETEROPHILY ?= $(wildcard $(DATA)/heterophily)
export EGNAS_DATA ?= $(abspath $(wildcard $(DATA)/planetoid))

.PHONY: setup demo test test-triton test-lowest lint format bench bench-accuracy bench-scale paper check-faults check-install

setup: $(READY)

# PyTorch goes first, so that no other package pulls in a different build of it.
$(READY): requirements-dev.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $$(grep '^torch==' requirements-dev.txt)
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

demo: $(READY)
	$(BIN)/egnas search digits --time 45s

test: lint test-triton
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# On a GPU if there is one, else in Triton's interpreter.
test-triton: $(READY)
	$(BIN)/python -c 'import egnas.estimators.network; egnas.estimators.network.prepare()'
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 tests/gpu

# Tests with each direct dependency at its lower bound in pyproject.toml. ARGS go to pytest.
# PyTorch alone keeps its pin in requirements-dev.txt, since another version takes gigabytes.
test-lowest: $(LOWEST)/.ready
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest $(ARGS)

define LOWER_BOUNDS
import re, tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
for each in sum(project["optional-dependencies"].values(), project["dependencies"]):
    if re.match(r"[\w.-]+", each)[0] not in ("torch", project["name"]):
        print(re.sub("[>~]=", "==", each, count=1))
endef
export LOWER_BOUNDS

$(LOWEST)/.ready: requirements-dev.txt pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) -c "$$LOWER_BOUNDS" >$(LOWEST)/pins.txt
	grep -E '^(torch|pytest|pytest-xdist|hypothesis|openpyxl|odfpy|xlwt)==' requirements-dev.txt >>$(LOWEST)/pins.txt
	$(LOWEST)/bin/pip install --quiet --requirement $(LOWEST)/pins.txt --editable .
	touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: $(READY)
	$(BIN)/python benchmarks/epoch.py $(if $(GENOMES),--genomes $(GENOMES))
	$(BIN)/python benchmarks/fastest.py
	$(BIN)/python benchmarks/recipes.py $(if $(HETEROPHILY),--heterophily $(HETEROPHILY))
	$(BIN)/python benchmarks/workers.py
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/memory.py

bench-accuracy: $(READY)
	$(BIN)/python benchmarks/accuracy.py $(if $(HETEROPHILY),--heterophily $(HETEROPHILY))

bench-scale: $(READY)
	$(BIN)/python benchmarks/scale.py

paper: $(READY)
	$(BIN)/python benchmarks/paper.py $(PAPER)

check-faults: $(READY)
	$(BIN)/python benchmarks/faults.py

# Installs the last commit outside the checkout, as a wheel and by git URL, and searches with each.
check-install: $(READY)
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; cd "$$scratch"; \
	git clone --quiet "$(CURDIR)" source; \
	"$(CURDIR)/$(BIN)/python" -m build --wheel --outdir . source >build.log; \
	$(PYTHON) -m venv fresh; \
	fresh/bin/pip install --quiet $$(grep '^torch==' source/requirements-dev.txt); \
	for package in egnas-*.whl "git+file://$(CURDIR)"; do \
		fresh/bin/pip install --quiet "$$package"; \
		fresh/bin/egnas search digits --trials 20; \
		fresh/bin/pip uninstall --quiet --yes egnas; \
	done
