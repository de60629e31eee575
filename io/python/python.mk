# The Python package, its tests and its benchmarks. Tests use the wheel, unpacked under build/.

PYTHON ?= /usr/bin/python3
PYTHON_BUILD := $(abspath $(BUILD))/python
PYTHON_SITE := $(PYTHON_BUILD)/site
PYTHON_SOURCES := $(wildcard io/python/setup.* io/python/src/* io/python/duering/*.py* \
	io/python/duering/celery/*.py)
PYTHON_CPPFLAGS = $(call system_includes,python3)

# $(call run_python,FOLDER) can import the package, the tests' services and that folder.
run_python = DUERING_PROGRAM=$(abspath $(PROGRAM)) PYTHONDONTWRITEBYTECODE=1 \
	PYTHONPATH=$(PYTHON_SITE):$(CURDIR)/tests/python:$(CURDIR)/$1 $(PYTHON)
unittest = $(call run_python,$1) -W ignore -m unittest discover -s $1 $(if $(FILTER),-k '$(FILTER)')

.PHONY: python test-python test-python-install test-celery lint-python bench-python bench-celery \
	bench-retries
python: $(PYTHON_SITE)/duering/__init__.py

# setuptools writes beside its sources unless a settings file says otherwise.
$(PYTHON_SITE)/duering/__init__.py: $(PYTHON_SOURCES) $(STATIC_LIB)
	@echo "  WHEEL $(BUILD)/python"
	$Qrm -rf $(PYTHON_BUILD) && mkdir -p $(PYTHON_BUILD)/work
	$Qprintf '[build]\nbuild_base=%s\n[egg_info]\negg_base=%s\n' $(PYTHON_BUILD)/work \
		$(PYTHON_BUILD)/work >$(PYTHON_BUILD)/work/setup.cfg
	$QDIST_EXTRA_CONFIG=$(PYTHON_BUILD)/work/setup.cfg DUERING_LIBRARY=$(abspath $(STATIC_LIB)) \
		$(PYTHON) -m pip wheel --quiet --no-index --no-deps --no-cache-dir \
		--wheel-dir $(PYTHON_BUILD) ./io/python
	$Q$(PYTHON) -m zipfile --extract $(PYTHON_BUILD)/*.whl $(PYTHON_SITE)

test-python: python $(PROGRAM)
	$Q$(call unittest,tests/python)

test-python-install: python
	$Qtests/python/install.sh $(PYTHON) $(PYTHON_BUILD)/*.whl

test-celery: python $(PROGRAM)
	$Q$(call unittest,tests/celery) -v

$(BUILD)/lint/io/python/%.ok: LINT_FLAGS += $(PYTHON_CPPFLAGS)

lint: lint-python
lint-python:
	$Q$(PYTHON) -m flake8 --config io/python/setup.cfg io/python tests/python tests/celery bench
	$Qcd io/python && $(PYTHON) -m mypy --cache-dir $(abspath $(BUILD))/mypy duering setup.py

bench-python: python $(PROGRAM)
	$Q$(call run_python,bench/python) bench/python/calls.py --json $(BUILD)/bench-python.json $(ARGS)

bench-celery: python $(PROGRAM)
	$Q$(call run_python,bench/python) bench/python/countdowns.py \
		--json $(BUILD)/bench-celery.json $(ARGS)

$(BUILD)/bench-retries: $(call objects_of,bench/retries.c) $(STATIC_LIB)
	$(call link,,-lm)

bench-retries: $(BUILD)/bench-retries
	$Q$<
