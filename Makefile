# make index  [CORPUS=files] [CONFIG=configs/name.yaml] [PARSER=spaCy model] [JOBS=n]
# make score  [CANDIDATES=file] [OUT=file], on the corpus indexed last, or on the demo
# make explore, on the same
# make data   [DATA=directory] [SETS=gold] [MIRROR=url]
# make experiments [DATA=directory] [CONFIG=configs/name.yaml, to run them on that corpus]
# make extras, make test, make lint, make bench [DATA=directory] [BENCH=name]

.PHONY: score index explore install extras test lint check-install bench data experiments
.DELETE_ON_ERROR:

DATA ?= build/data
# Values reach the shell as variables, never as code, so any file name is safe.
$(foreach name,CORPUS CONFIG CANDIDATES OUT PARSER JOBS DATA SETS MIRROR,$(eval override export $(name) := $$(value $(name))))

BIN := .venv/bin
UV := $(shell uv --version >/dev/null 2>&1 && command -v uv || echo build/uv/bin/uv)
# uv does not see a Python that pyenv has installed but not selected.
PYENV_PYTHONS := $(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.12*/bin)
SYNC := PATH="$(firstword $(PYENV_PYTHONS))$(if $(PYENV_PYTHONS),:)$$PATH" $(UV) sync --quiet --frozen --inexact --python ">=3.12,<3.14"

# Without CORPUS or CONFIG, the last run's are used again.
define RUN
@set -e; mkdir -p build; \
if [ -z "$$CORPUS$$CONFIG" ] && [ -f build/last-config ]; then \
    CONFIG=$$(cat build/last-config); CORPUS=$$(cat build/last-corpus); fi; \
[ -n "$$CONFIG" ] || CONFIG=configs/$$([ -n "$$CORPUS" ] && echo corpus || echo demo).yaml; \
printf %s "$$CORPUS" > build/last-corpus; printf %s "$$CONFIG" > build/last-config; \
if [ -n "$$PARSER" ] || grep -qs '^ *parser:' "$$CONFIG"; then \
    $(BIN)/python -c 'import spacy' 2>/dev/null || $(SYNC) --no-dev --extra demo --extra parse; fi; \
$(BIN)/mwedist run $(1) $${CORPUS:+"--corpus=$$CORPUS"} $${PARSER:+"--parser=$$PARSER"} $${JOBS:+"--jobs=$$JOBS"} -- "$$CONFIG"
endef

score: install
	$(call RUN,$${CANDIDATES:+"--candidates=$$CANDIDATES"} $${OUT:+"--out=$$OUT"})

index: install
	$(call RUN,--index-only)

explore: install
	$(call RUN,--explore)

install: .venv/installed

extras: install
	@$(SYNC) --no-dev --all-extras

test: .venv/installed-all
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: .venv/installed-all
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install: .venv/installed-all
	.ci/lean-install "$(UV)"

data: .venv/installed-all
	@$(BIN)/mwedist data --data="$$DATA" $${MIRROR:+"--mirror=$$MIRROR"} $${SETS:+"$$SETS"}
	@for model in en_core_web_sm fr_core_news_md; do \
	    $(BIN)/python -c "import $$model" 2>/dev/null || $(BIN)/python -m spacy download $$model || exit; done

experiments: .venv/installed-all
	@$(BIN)/mwedist run configs/experiments --data="$$DATA" $${CONFIG:+"--on=$$CONFIG"} $${JOBS:+"--jobs=$$JOBS"}

bench: .venv/installed-all
	UV="$(UV)" $(BIN)/python -m benchmarks.$(or $(BENCH),speed) "$$DATA"

.venv/installed: pyproject.toml uv.lock | $(UV)
	@echo "Installing into .venv" >&2
	@$(SYNC) --no-dev --extra demo
	@touch $@

.venv/installed-all: pyproject.toml uv.lock | $(UV)
	@echo "Installing into .venv, with the development tools" >&2
	@$(SYNC) --all-extras --all-groups
	@touch .venv/installed $@

build/uv/bin/uv:
	@PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --target build/uv uv \
	    || { python3 -m venv --clear build/uv && build/uv/bin/pip install --quiet uv; }
