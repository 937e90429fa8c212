# The scenarios of `make test`. `make test-full` adds every other one under molecule/.
SCENARIOS := default patching
OTHER_SCENARIOS := $(filter-out $(SCENARIOS),$(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml)))
S := default
DEMO := molecule/demo/inventory
LAB := molecule/lab/lab

SHELL := /bin/bash
MAKEFLAGS += --no-print-directory
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export ANSIBLE_CONFIG := $(CURDIR)/ansible.cfg

.PHONY: help setup docs lint unit test test-full molecule bench demo demo-down cache unit-controller unit-host unit-python38

help: ## List these targets
	@sed -nE 's/^([a-z-]+):.*## (.*)/make \1\t\2/p' Makefile | expand -t 17

setup: ## Install the system packages and .venv, and compile the demo's library
	@.ci/setup </dev/null
	@$(MAKE) --silent -C bundles/demo-signature PYTHON=/usr/bin/python3

docs: setup ## Regenerate the inventory reference from the roles' argument specs
	python docs/reference.py

lint: setup ## Run ruff, mypy and ansible-lint
	ruff check
	ruff format --check
	mypy
	ansible-lint </dev/null

unit: unit-controller unit-host unit-python38 ## Run pytest, and the host side's tests again on Python 3.8

test: setup ## Run lint, the unit tests and the main scenarios
	@$(MAKE) --jobs=2 --assume-old=setup unit-controller cache lint unit-python38
	$(LAB) test $(SCENARIOS)

test-full: test unit-host ## Run test and all that it leaves out
	$(LAB) test $(OTHER_SCENARIOS)

molecule: setup ## Run one scenario: make molecule S=default
	$(LAB) test $(S)

bench: setup ## Measure against the baselines, or some rows: make bench B="noop guard"
	@build/uv/bin/uv sync --quiet --locked --group bench
	molecule/bench/bench $(B) </dev/null

demo: setup ## Serve a real model from two lab hosts, refuse a bad patch, and leave them up
	$(LAB) up $(DEMO)
	ansible-playbook -i $(DEMO) site.yml </dev/null
	@molecule/demo/bad-release </dev/null
	@ansible-playbook -i $(DEMO) molecule/demo/show.yml </dev/null

demo-down: setup ## Remove the demo's hosts
	$(LAB) down $(DEMO)

# `make test` runs these, two at a time, so that a first run downloads while it checks.
cache:
	@$(LAB) cache $(SCENARIOS:%=molecule/%/inventory)

unit-controller: setup
	@.ci/setup haproxy openssl </dev/null
	pytest --quiet --ignore=tests/host </dev/null

unit-host: setup
	pytest --quiet tests/host </dev/null

# Its output comes at the end, in one piece.
unit-python38: setup
	python38=$$($(LAB) python38) && output=$$("$$python38" -m pytest --quiet tests/host </dev/null 2>&1); \
	  status=$$?; echo; echo "Python 3.8: $$output"; exit $$status
