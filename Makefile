PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# The benchmarks' data, if it lies beside the checkout. Set these to use other copies.
DATA ?= ../shared/data
GENOMES ?= $(wildcard $(DATA)/genomes.json)
HETEROPHILY ?= $(wildcard $(DATA)/heterophily)
PEER ?= $(DATA)/../peer.py
export EGNAS_DATA ?= $(abspath $(wildcard $(DATA)/planetoid))

.PHONY: setup demo test test-slow test-triton lint format bench bench-breadth bench-accuracy bench-leads bench-relational bench-links bench-graphs bench-explain bench-scale paper check-faults check-install

setup: $(READY)

# pip would write the bytecode on one core. Some packages hold files that do not compile.
$(READY): requirements-dev.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --requirement requirements-dev.txt
	-$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

demo: $(READY)
	$(BIN)/egnas search digits --time 45s

test: $(READY)
	$(MAKE) --jobs 2 lint test-triton
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-slow: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

# On a GPU if there is one, else in Triton's interpreter.
# The tests start hundreds of processes, which may not be allowed to write bytecode themselves.
test-triton: $(READY)
	$(BIN)/python -m compileall -q src benchmarks
	$(BIN)/python -c 'import egnas.estimators; egnas.estimators.prepare()'
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 tests/gpu

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: $(READY)
	$(BIN)/python -m benchmarks.speed.epoch $(if $(GENOMES),--genomes $(GENOMES))
	$(BIN)/python -m benchmarks.speed.fastest
	$(BIN)/python -m benchmarks.speed.recipes $(if $(HETEROPHILY),--heterophily $(HETEROPHILY))
	$(BIN)/python -m benchmarks.speed.links
	$(BIN)/python -m benchmarks.speed.workers
	$(BIN)/python -m benchmarks.speed.startup
	$(BIN)/python -m benchmarks.scale.memory

bench-breadth: $(READY)
	$(BIN)/python -m benchmarks.speed.breadth $(PEER)

bench-accuracy: $(READY)
	$(BIN)/python -m benchmarks.accuracy.classes $(if $(HETEROPHILY),--heterophily $(HETEROPHILY))

bench-leads: $(READY)
	$(BIN)/python -m benchmarks.accuracy.leads $(DATA) $(PEER)
	$(BIN)/python -m benchmarks.accuracy.parts $(DATA)

bench-relational: $(READY)
	$(BIN)/python -m benchmarks.accuracy.relational $(DATA)/relational $(PEER)

bench-links: $(READY)
	$(BIN)/python -m benchmarks.accuracy.links $(DATA) $(PEER)

GRAPHS = $(BIN)/python -m benchmarks.accuracy.graphs $(DATA) $(PEER) --jobs
bench-graphs: $(READY)
	$(GRAPHS) esol bbbp lipophilicity tox21
	$(GRAPHS) hiv --time 600
	$(GRAPHS) NCI1 PROTEINS_full --seeds 10 --variants one-core
ifdef CHEMPROP
	PATH="$$PATH:$(CHEMPROP)/bin" $(GRAPHS) esol bbbp lipophilicity tox21 --variants chemprop
	$(GRAPHS) esol --time 20
	$(GRAPHS) bbbp --time 60
	$(BIN)/python -m benchmarks.speed.graphs $(DATA) $(CHEMPROP)/bin/python
endif

bench-explain: $(READY)
	$(BIN)/python -m benchmarks.accuracy.planted_causes
	$(BIN)/python -m benchmarks.accuracy.explainers
	$(BIN)/python -m benchmarks.scale.attached

bench-scale: $(READY)
	$(BIN)/python -m benchmarks.scale.million_nodes
	$(BIN)/python -m benchmarks.scale.events
	$(BIN)/python -m benchmarks.scale.partners 5000
	$(BIN)/python -m benchmarks.scale.partners 10000 100000 1000000 --small

paper: $(READY)
	$(BIN)/python -m benchmarks.paper.runs $(PAPER)
	$(BIN)/python -m benchmarks.paper.tables

check-faults: $(READY)
	$(BIN)/python -m benchmarks.faults

# Installs the last commit outside the checkout, as a wheel and by git URL, and uses each.
check-install: $(READY)
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; cd "$$scratch"; \
	git clone --quiet "$(CURDIR)" source; \
	"$(CURDIR)/$(BIN)/python" -m build --wheel --outdir . source >build.log; \
	$(PYTHON) -m venv fresh; \
	for package in egnas-*.whl "git+file://$(CURDIR)"; do \
		fresh/bin/pip install --quiet "$$package"; \
		if fresh/bin/pip list | grep '^torch'; then exit 1; fi; \
		size=$$(( $$(du -sk fresh | cut -f1) * 1024 / 1000000 )); echo "$$size MB installed"; test $$size -lt 1000; \
		fresh/bin/egnas search digits --trials 20 --out run; \
		fresh/bin/egnas predict run digits --out scored.csv; \
		fresh/bin/pip uninstall --quiet --yes egnas; rm -r run scored.csv; \
	done
