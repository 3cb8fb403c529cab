PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

BROWSER_TEST := tests/test_study.py::test_plots_and_videos_show_in_a_browser
SERVICES := env vision evolver rl
REGISTRY ?= localhost/evolane
TAG ?= dev
BUILD ?= docker build
BUILD_IMAGE = $(BUILD) $(if $(BASE),--build-arg BASE=$(BASE))

.PHONY: run test test-browser test-install test-cluster lint stubs dashboards bench images images-cuda

run: $(VENV)/.run
	$(BIN)/evolane run walker-neat $(ARGS)

test: lint
	$(BIN)/pytest --deselect $(BROWSER_TEST) $(ARGS)

# It needs Chromium, which pip cannot install.
test-browser: $(VENV)/.test
	$(BIN)/pytest $(BROWSER_TEST) $(ARGS)

test-install: $(VENV)/.test
	$(BIN)/pytest tests/install $(ARGS)

# It deletes pods, so the cluster must be named here: the environment's does not count.
test-cluster: $(VENV)/.test
	$(if $(and $(KUBECONFIG),$(filter command,$(origin KUBECONFIG))),,$(error \
		name the cluster: make test-cluster KUBECONFIG=FILE))
	$(BIN)/pytest tests/cluster --kubeconfig '$(KUBECONFIG)' --registry '$(REGISTRY)' --tag '$(TAG)' $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python tools/stubs.py --check
	$(BIN)/python tools/dashboards.py --check

stubs: $(VENV)/.test
	$(BIN)/python tools/stubs.py

dashboards: $(VENV)/.test
	$(BIN)/python tools/dashboards.py

images:
	for name in $(SERVICES); do \
		$(BUILD_IMAGE) --target $$name -t $(REGISTRY)/$$name:$(TAG) . || exit; done

images-cuda:
	for name in vision rl; do \
		$(BUILD_IMAGE) --build-arg TORCH_FROM= --build-arg ONNXRUNTIME=onnxruntime-gpu \
			--target $$name -t $(REGISTRY)/$$name-cuda:$(TAG) . || exit; done

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: EXTRAS = cpu
$(VENV)/.test: EXTRAS = cpu,train,dev
$(VENV)/.bench: EXTRAS = cpu,train,bench
$(VENV)/.run $(VENV)/.test $(VENV)/.bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$(EXTRAS)]'
	touch $@
