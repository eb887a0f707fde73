PYTHON ?= python$(shell cat .python-version)
INSTALL = .venv/bin/pip install --quiet --constraint .ci/constraints.txt
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# The tests start tadcli hundreds of times, and should not compile it each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint generated

demo: .venv/.core
	@mkdir -p demo
	@cd demo && ../examples/demo.sh

test: .venv/.dev
	.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

generated: .venv/.core
	.venv/bin/python docs/generate.py .

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/.gensim: .venv/pyvenv.cfg scripts/install-gensim.sh
	PIP_CONSTRAINT=.ci/constraints.txt scripts/install-gensim.sh .venv/bin/python
	touch $@

.venv/.core: .venv/pyvenv.cfg pyproject.toml .ci/constraints.txt
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.gensim pyproject.toml .ci/constraints.txt
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.core
