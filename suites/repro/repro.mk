repro_DATA := $(wildcard suites/repro/parts/*.inc) adapters/include/loopcheck/adapter.h
$(BIN)/loopcheck: $(call objects,suites/repro/*.c) $(BUILD)/generated/repro.data.o

# Each built-in adapter's name, and the flags that compile and link it.
repro_flags = {"$1", "$(if $($1_PACKAGES),$(shell pkg-config --silence-errors --cflags $($1_PACKAGES)))", \
	"$(filter -l% -L%,$($1_LIBS))"},
ADAPTER_FLAGS_TABLE = -DADAPTER_FLAGS='$(foreach name,$(ALL_ADAPTERS),$(call repro_flags,$(name)))'
$(BUILD)/obj/suites/repro/makefile.o: FLAGS += $(ADAPTER_FLAGS_TABLE)
LINT_FLAGS += -DADAPTER_FLAGS='{"", "", ""}'
