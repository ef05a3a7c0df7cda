PRODUCTS += $(PRIVATE)/runtime.cjs
$(PRIVATE)/runtime.cjs: suites/js/runtime.cjs
	$(call say,copy) cp $< $@

DENO ?= deno
JS_FILES = $(shell find impl adapters results spec suites bench -name '*.cjs' -o -name '*.mjs')
.PHONY: lint-js
lint-js: ## check the JavaScript's format, lint and types with Deno (DENO names it)
	@$(DENO) fmt --check --indent-width 4 --line-width 100 $(JS_FILES)
	@$(DENO) lint $(JS_FILES)
	@DENO_DIR=$(BUILD)/deno $(DENO) check $(JS_FILES)
