# The JavaScript driver is one file, since runtimes do not agree on how to load a second. `loopcheck
# js` prints the same parts in the same order.
javascript_DATA := $(patsubst %,adapters/harness/javascript/%.js,core node node-inputs \
	node-process node-streams node-threads quickjs main)
PRODUCTS += $(PRIVATE)/runtime.cjs
$(PRIVATE)/runtime.cjs: $(javascript_DATA)
	$(call say,cat ) { printf '// @ts-check\n"use strict";\n'; cat $^; echo 'main();'; } >$@
$(BIN)/loopcheck $(BUILD)/fuzz-scenario: $(BUILD)/generated/javascript.data.o

PRODUCTS += $(PRIVATE)/tracer.cjs $(PRIVATE)/quickjs-globals.js
$(PRIVATE)/tracer.cjs: adapters/node/tracer.cjs
	$(call say,copy) cp $< $@
$(PRIVATE)/quickjs-globals.js: adapters/quickjs/globals.js
	$(call say,copy) cp $< $@

DENO ?= deno
JS_FILES = $(shell find impl adapters results spec suites bench -name '*.cjs' -o -name '*.mjs')
.PHONY: lint-js
lint-js: $(PRIVATE)/runtime.cjs ## check the JavaScript's format, lint and types with Deno (DENO names it)
	@$(DENO) fmt --check --indent-width 4 --line-width 100 $(JS_FILES) $(wildcard adapters/*/*.js) \
		$(javascript_DATA)
	@$(DENO) lint $(JS_FILES) $<
	@DENO_DIR=$(BUILD)/deno $(DENO) check $(JS_FILES) $<
