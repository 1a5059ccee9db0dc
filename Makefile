PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
CHART_FILES := deploy/helm/ray-serve-exporter/files
# Trust the machine's certificates, as pip does, so that a company mirror works.
export UV_SYSTEM_CERTS := 1
# Also as pip does. Ray starts dozens of processes, and each would compile what it imports.
export UV_COMPILE_BYTECODE := 1

.PHONY: demo test lint programs bench endurance generate chart-files lock

demo: .venv/.demo
	@exec $(BIN)/ray-serve-exporter demo

test: lint programs
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# The Grafana SDK needs Python 3.11.
	$(BIN)/mypy exporter benchmarks $(if $(wildcard .venv/lib/*/site-packages/grafana_foundation_sdk),grafana)

programs: .venv/.dev
	scripts/install-programs

bench: .venv/.dev
	$(BIN)/python -m compileall -q exporter
	$(BIN)/python -m benchmarks $(ARGS)

endurance: programs
	ENDURANCE=full $(BIN)/pytest --capture=no tests/endurance \
		tests/e2e/test_alerting.py tests/e2e/test_causes.py tests/history/test_real_ray.py tests/requests/test_real_ray.py

generate: .venv/.dev
	$(BIN)/python -m exporter.metrics.reference > docs/metrics.md
	$(BIN)/python -m exporter.metrics.rules > deploy/prometheus/rules/alerts.yaml
	$(BIN)/python -m grafana
	@$(MAKE) --no-print-directory chart-files

# Copies, since Flux drops symbolic links from a chart that it takes from Git.
chart-files:
	rm -rf $(CHART_FILES)
	mkdir -p $(CHART_FILES)/rules $(CHART_FILES)/dashboards
	cp deploy/prometheus/rules/*.yaml $(CHART_FILES)/rules
	cp grafana/dashboards/*.json $(CHART_FILES)/dashboards

lock: $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.10 --all-extras --group dev \
		--no-annotate --custom-compile-command "make lock" pyproject.toml -o requirements.lock $(ARGS)

$(UV):
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock uv

.venv/.demo: pyproject.toml requirements.lock | $(UV)
	@echo "Installing the exporter and Ray into .venv ..."
	$(UV) pip install --quiet --python $(BIN)/python --constraint requirements.lock --editable ".[demo]"
	@touch $@

.venv/.dev: pyproject.toml requirements.lock | $(UV)
	$(UV) pip install --quiet --python $(BIN)/python --requirement requirements.lock --editable .
	@touch $@
