PHASELOOP := $(BUILD)/lib/libphaseloop.so.0

# The io_uring back end is built if liburing is there, unless IO_URING=no.
IO_URING ?= $(shell pkg-config --atleast-version=2.3 liburing && echo yes)
ifeq ($(IO_URING),yes)
RING := ring
RING_LIBS := $(call package_libs,liburing)
$(BUILD)/obj/impl/src/ring.o: FLAGS += $(call package_flags,liburing)
$(BUILD)/obj/impl/test/%.o: FLAGS += -DHAS_RING
LINT_FLAGS += -DHAS_RING
else
RING := no_ring
endif
$(BUILD)/generated/ring: FORCE
	$(call if_changed,$(RING))
$(call objects,impl/src/$(RING).c impl/test/faults.c impl/test/backend.c): $(BUILD)/generated/ring

CORE_OBJECTS := $(filter-out %ring.o,$(call objects,impl/src/*.c)) $(BUILD)/obj/impl/src/$(RING).o
PHASELOOP_OBJECTS := $(CORE_OBJECTS) $(call objects,impl/modules/*.c)
PRODUCTS += $(PHASELOOP)
TESTS += $(BUILD)/test/impl

$(BUILD)/obj/impl/%.o: FLAGS += -Iimpl/include
# nodelete: the pool's threads run the library's code for as long as the process lasts.
$(PHASELOOP): $(PHASELOOP_OBJECTS)
	$(LINK) -shared -Wl,-soname,$(@F) -Wl,-Bsymbolic-functions -Wl,-z,nodelete $(RING_LIBS)

# This links only if the core needs no module, and the modules need only what the core exports.
FIXTURES += $(BUILD)/layers/modules.so
$(BUILD)/layers/core.so: $(CORE_OBJECTS)
	$(LINK) -shared -Wl,-z,defs $(RING_LIBS)
$(BUILD)/layers/modules.so: $(call objects,impl/modules/*.c) $(BUILD)/layers/core.so
	$(LINK) -shared -Wl,-z,defs $(filter %.so,$^)

# The tests load the shared library, and run a program under valgrind.
$(BUILD)/obj/impl/test/fixture.o: FLAGS += -DBUILD_FOLDER='"$(abspath $(BUILD))"'
LINT_FLAGS += -DBUILD_FOLDER='""'
IMPL_TEST_OBJECTS := $(call objects,impl/test/*.c impl/test/modules/*.c) $(PHASELOOP_OBJECTS)
WRAP_FAULTS := $(shell sed -n 's/^WRAP.\([a-z0-9_]*\),.*/-Wl,--wrap=\1/p' impl/test/faults.c)
IMPL_FIXTURES := $(PHASELOOP) $(BUILD)/impl-fixtures/coroutines
$(BUILD)/test/impl: $(IMPL_TEST_OBJECTS) | $(IMPL_FIXTURES)
	$(LINK) $(WRAP_FAULTS) $(RING_LIBS)

# The same tests, with impl/test/plain in place of Criterion.
$(BUILD)/impl-plain: $(IMPL_TEST_OBJECTS) $(call objects,impl/test/plain/*.c) | $(IMPL_FIXTURES)
	$(LINK) $(WRAP_FAULTS) $(RING_LIBS)

.PHONY: impl-tsan
impl-tsan: ## run phaseloop's tests under ThreadSanitizer
	@$(MAKE) BUILD=$(BUILD)/tsan CPPFLAGS=-Iimpl/test/plain \
		CFLAGS='-O1 -g -Werror -fsanitize=thread' $(BUILD)/tsan/impl-plain
	TSAN_OPTIONS='halt_on_error=1 die_after_fork=0' $(BUILD)/tsan/impl-plain

# These link the shared library, as a user's program does.
LINK_WITH_PHASELOOP = $(LINK) $(PHASELOOP) -Wl,-rpath,'$$ORIGIN/../lib'
EXAMPLES := $(addprefix $(BUILD)/examples/,server cluster bank map backpressure)
$(BUILD)/examples/server $(BUILD)/examples/cluster: $(call objects,impl/examples/http.c)
$(EXAMPLES): $(BUILD)/%: $(BUILD)/obj/impl/%.o $(PHASELOOP)
	$(LINK_WITH_PHASELOOP)
$(BUILD)/impl-fixtures/%: $(BUILD)/obj/impl/test/fixtures/%.o $(PHASELOOP)
	$(LINK_WITH_PHASELOOP)
$(BUILD)/impl-bench/health: $(call objects,impl/bench/health.c) $(PHASELOOP)
	$(LINK_WITH_PHASELOOP)

FIXTURES += $(EXAMPLES) $(BUILD)/impl-bench/health
TESTS += $(BUILD)/test/examples
$(BUILD)/test/examples: $(call objects,impl/test/examples/*.c)
	$(LINK)

.PHONY: examples bench-targets bench-health bench-monitor
examples: $(EXAMPLES) ## build phaseloop's examples into build/examples
bench-targets: all ## hold phaseloop to its speed targets; PEERS adds loops, ONLY picks workloads (6 minutes)
	@impl/bench/targets $(BUILD) '$(or $(ONLY),*)' $(PEERS)
bench-health: $(EXAMPLES) $(BUILD)/impl-bench/health ## measure /health on the example servers (2 minutes)
	@$(BUILD)/impl-bench/health $(BUILD)/examples >$(BUILD)/impl-bench/health.md
	@tee results/published/phaseloop-health.md <$(BUILD)/impl-bench/health.md
bench-monitor: all ## measure what monitoring costs a turn of phaseloop while it is off
	@$(MAKE) BUILD=$(BUILD)/unobservable CPPFLAGS=-DPL_OBSERVABLE=0 \
		$(BUILD)/unobservable/lib/$(notdir $(PHASELOOP))
	$(BIN)/loopbench compare --loop without=phaseloop@$(BUILD)/unobservable/lib --loop off=phaseloop \
		--workload turn --workload immediate-chain --threshold 1
