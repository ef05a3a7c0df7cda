# `loopcheck repro` carries the sources of the child and of the probes, to copy them into a folder.
repro_DATA := $(sort $(shell find adapters/harness/child suites/child suites/probes -name '*.[ch]') \
	$(patsubst $(BUILD)/obj/%.o,%.c,$(filter $(BUILD)/obj/spec/%,$(PROBE_OBJECTS))) \
	$(wildcard spec/*.h spec/lang/*.h adapters/harness/common/*.h adapters/include/*/*.h) \
	spec/allowances.h suites/repro/harness/main.c)
vpath spec/allowances.h $(BUILD)/generated
$(BIN)/loopcheck: $(call objects,suites/repro/*.c) $(BUILD)/generated/repro.data.o

# Each built-in adapter's name, and the flags that compile and link it.
repro_flags = {"$1", "$(if $($1_PACKAGES),$(shell pkg-config --silence-errors --cflags $($1_PACKAGES)))", \
	"$(filter -l% -L%,$($1_LIBS))"},
ADAPTER_FLAGS_TABLE = -DADAPTER_FLAGS='$(foreach name,$(ALL_ADAPTERS),$(call repro_flags,$(name)))'
$(BUILD)/obj/suites/repro/makefile.o: FLAGS += $(ADAPTER_FLAGS_TABLE)
LINT_FLAGS += -DADAPTER_FLAGS='{"", "", ""}' -DPROBE_NAME='""' -DTIME_LIMIT=1 -DSIMULATES=0 \
	-DTURNS_SLEEP_AFTER_CALLBACKS=0 -DREFUSES_IO_URING=0

$(BUILD)/obj/suites/test/findings.o: FLAGS += -DSOURCE_FOLDER='"$(CURDIR)"'
