# Each target makes its own environment from the versions in constraints.txt.
PYTHON ?= python3
PORT ?= 8000
DEV := .venv/bin
INSTALL = $(PYTHON) -m venv $(@D) && $(@D)/bin/python -m pip install --quiet -c constraints.txt -e

.PHONY: demo up down test lint models speed soak peers pins

demo: .venv-demo/installed  ## serve the demo models and their simulated weeks; installs no torch
	.venv-demo/bin/demur demo --port $(PORT)

up:  ## Demur, its learner, PostgreSQL, Prometheus and Grafana in Docker
	deploy/up.sh

down:
	docker compose down

test: .venv/installed  ## three processes for two cores, since many tests wait for servers
	$(DEV)/python -m compileall -q service training  # or, under PYTHONDONTWRITEBYTECODE, every process would
	$(DEV)/pytest --numprocesses 3 --dist loadfile

lint: .venv/installed node_modules/.package-lock.json
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports
	npm run --silent lint

models: .venv/installed  ## train the demo models again
	$(DEV)/python models/rebuild.py

speed: .venv/installed  ## the service beside plain FastAPI; needs wrk
	$(DEV)/python -m benchmarks.serving

soak: .venv/installed  ## the long run under faults; needs root, ip, nft and strace
	$(DEV)/python -m compileall -q service training  # it starts a thousand processes
	$(DEV)/python -m benchmarks.faults
	$(DEV)/python -m benchmarks.faults.broken
	$(DEV)/python -m benchmarks.large_bundle

# It needs Debian's firefox-esr, prometheus and prometheus-alertmanager on the PATH, and conda-forge's geckodriver,
# etcd, kubernetes-server and kubernetes-client. docs/how-to/contributing.md says how to install them.
peers: .venv/peers-installed  ## beside a real Kubernetes API server, Alertmanager and Firefox
	$(DEV)/pytest tests/peers

pins:  ## move constraints.txt to the newest versions, torch aside
	$(PYTHON) -m venv --clear .venv-pins
	.venv-pins/bin/python -m pip install --quiet "$$(grep ^torch== constraints.txt)" ".[dev,peers]"
	.venv-pins/bin/python -m pip list --format freeze --exclude demur --exclude pip --exclude setuptools \
		| sed 's/+cpu$$//' > constraints.txt

.venv-demo/installed: pyproject.toml constraints.txt
	$(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(INSTALL) ".[dev]"
	touch $@

.venv/peers-installed: .venv/installed
	$(INSTALL) ".[dev,peers]"
	touch $@

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
