# libFuzzer on the parsers. Each has a corpus that starts from the project's own files, and is kept.
PARSERS := scenario deviations results
scenario_SEEDS := $(wildcard suites/cases/*/*.loop)
deviations_SEEDS := results/known.json
results_SEEDS := results/test/sample.json
FUZZ ?= -seed=1 -runs=5000

$(BUILD)/fuzz-deviations $(BUILD)/fuzz-results: $(call objects,results/format/*.c)
$(BUILD)/fuzz-results: $(call objects,results/analysis/*.c results/report/*.c results/report/document/*.c)
$(PARSERS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(BUILD)/obj/suites/test/parsers/%.o $(HARNESS_OBJECTS) $(SPEC_OBJECTS)
	$(LINK) -fsanitize=fuzzer $(PARENT_LIBS)

.PHONY: fuzz-parsers $(PARSERS:%=run-fuzz-%)
$(PARSERS:%=run-fuzz-%): run-fuzz-%: $(BUILD)/fuzz-%
	@mkdir -p $<.corpus && cp --parents $($*_SEEDS) $<.corpus
	@G_SLICE=always-malloc $< -timeout=20 -artifact_prefix=$<- $(FUZZ) $<.corpus >$<.log 2>&1 || \
		{ tail -n 60 $<.log; exit 1; }
	@echo "$*: $$(tail -n 1 $<.log)"

fuzz-parsers: ## run libFuzzer on the PARSERS, with clang; FUZZ=-max_total_time=600 takes longer
	@$(MAKE) $(PARSERS:%=run-fuzz-%) BUILD=$(BUILD)/libfuzzer CC=clang \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
