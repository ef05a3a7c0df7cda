results_DATA := results/known.json results/report/document/page.css \
	results/report/glossary.ini spec/scenarios.md
PARENT_OBJECTS := $(HARNESS_OBJECTS) $(SPEC_OBJECTS) \
	$(call objects,results/format/*.c results/analysis/*.c results/report/*.c results/report/document/*.c) \
	$(BUILD)/generated/results.data.o

$(BUILD)/generated/commit.h: FORCE
	$(call if_changed,#define LOOPCHECK_COMMIT "$(shell git describe --always --dirty 2>/dev/null)")
GENERATED_HEADERS += $(BUILD)/generated/commit.h

.PHONY: report publish test-readers
report: all $(filter test,$(MAKECMDGOALS)) ## test and measure the four loops, or LOOPS, and write results/latest/
	@results/make-report $(BIN) results/latest --default-only=floor $(LOOPS)

LIBUV ?= build/tools/libuv/lib
PUBLISHED_LOOPS := phaseloop libuv libev libevent glib sd-event tevent
publish: all ## renew results/published/ and the README's figures; give LIBUV=DIR, or FROM=FOLDER
	@results/publish $(BIN) $(if $(FROM),from '$(FROM)',run '$(LIBUV)' $(PUBLISHED_LOOPS))

results_test_DATA := results/test/sample.json results/test/full.json results/make-report results/publish \
	.github/actions/loopcheck/action.yml adapters/README.md
RESULTS_TEST_SUPPORT := $(call objects,results/test/sample.c) $(PARENT_OBJECTS) $(TEST_SUPPORT) \
	$(BUILD)/generated/results_test.data.o
TESTS += $(BUILD)/test/results
$(BUILD)/test/results: $(call objects,results/test/*.c) $(RESULTS_TEST_SUPPORT)
	$(LINK) $(PARENT_LIBS)

# Not among the TESTS, so that `make test` needs none of those programs.
$(BUILD)/test/readers: $(call objects,results/test/readers/*.c) $(RESULTS_TEST_SUPPORT)
	$(LINK) $(PARENT_LIBS)
test-readers: all $(BUILD)/test/readers ## open the reports in Chromium, Firefox, xmllint and prove
	@$(BUILD)/test/readers --jobs 1
