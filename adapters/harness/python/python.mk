PRODUCTS += $(patsubst adapters/harness/python/%,$(PRIVATE)/%,$(wildcard adapters/harness/python/*.py))
$(PRIVATE)/%.py: adapters/harness/python/%.py
	$(call say,copy) cp $< $@

PYTHON_TOOLS ?=
PYTHON_FILES = $(shell find adapters -name '*.py')
.PHONY: lint-python
lint-python: ## check the Python with ruff and mypy (PYTHON_TOOLS is their folder, with its last /)
	@$(PYTHON_TOOLS)ruff format --check --quiet $(PYTHON_FILES)
	@$(PYTHON_TOOLS)ruff check --quiet $(PYTHON_FILES)
	@$(PYTHON_TOOLS)mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $(PYTHON_FILES)
