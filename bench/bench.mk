WORKLOADS := $(patsubst bench/%.c,$(PRIVATE)/%.so,$(wildcard bench/workloads/*.c))
TWINS := $(patsubst bench/%.c,$(PRIVATE)/%.so,$(wildcard $(ADAPTERS:%=bench/twins/%.c)))
BENCH_CHILDREN := $(PRIVATE)/bench-child $(PRIVATE)/bench-child-counting
PRODUCTS += $(BIN)/loopbench $(BENCH_CHILDREN) $(PRIVATE)/floor.so $(WORKLOADS) $(TWINS)

# Beside bin/, as when they are installed, for the Makefile that `loopbench new` writes.
PRODUCTS += $(BUILD)/include/loopcheck/adapter.h $(BUILD)/include/loopcheck/workload.h
$(BUILD)/include/%.h: $$(wildcard adapters/include/$$*.h bench/include/$$*.h)
	$(call say,copy) cp $< $@

$(BUILD)/obj/bench/%.o: FLAGS += -Ibench/include
LINT_FLAGS += -Ibench/include

GENERATED_HEADERS += $(BUILD)/generated/system-calls.h
$(BUILD)/generated/system-calls.h:
	$(call say,list) $(CC) -dM -E -include sys/syscall.h -x c /dev/null | \
		sed -n 's/^.define SYS_\([a-z0-9_]*\) .*/[SYS_\1] = "\1",/p' >$@

bench_DATA := bench/template/workload.c bench/template/Makefile
$(BIN)/loopbench: $(call objects,bench/program/*.c) $(PARENT_OBJECTS) $(BUILD)/generated/bench.data.o
	$(LINK) $(PARENT_LIBS) -ldl
$(PRIVATE)/bench-child-counting: $(call objects,bench/child/counting/*.c)
$(BENCH_CHILDREN): $(call objects,bench/child/*.c) $(CHILD_OBJECTS)
	$(LINK) -rdynamic $(CHILD_LIBS)
$(PRIVATE)/floor.so: $(call objects,bench/floor/*.c)
	$(LINK_ADAPTER)

$(patsubst %,$(PRIVATE)/workloads/%.so,echo health stream): $(call objects,bench/workloads/server/*.c)
$(WORKLOADS): $(PRIVATE)/%.so: $(BUILD)/obj/bench/%.o
	$(LINK_ADAPTER)

# A twin is loaded after its adapter, and so binds to the very library that the adapter loaded.
$(BUILD)/obj/bench/twins/%.o: FLAGS += -Iimpl/include $(call package_flags,libuv libevent_core)
$(PRIVATE)/twins/phaseloop.so: $(PHASELOOP)
$(TWINS): $(PRIVATE)/twins/%.so: $(BUILD)/obj/bench/twins/%.o
	$(LINK_ADAPTER) $($*_LIBS)

FAULTY := $(patsubst %,$(BUILD)/test/faulty/%.so,plain 1-percent-slower 2-percent-slower 5-percent-slower twice-as-slow \
	crashes hangs quits hangs-when-large skips-turns skips-restarts skips-work repeats-timers fires-early \
	idles-forever loses-jobs cancels-later keeps-time maps-memory writes-half asks-the-kernel loses-writes garbles-answers)
$(FAULTY): $(BUILD)/obj/bench/test/fixtures/faulty.o
	$(LINK_ADAPTER) -ldl
FIXTURES += $(FAULTY)

TESTS += $(BUILD)/test/bench
$(BUILD)/test/bench: $(call objects,bench/test/*.c) $(PARENT_OBJECTS) $(TEST_SUPPORT)
	$(LINK) $(PARENT_LIBS)

.PHONY: prove-bench
prove-bench: all $(FAULTY) ## measure loopbench itself into results/published/loopbench.md (slow); PART=NAME
	@bench/prove/prove $(BUILD) results/published/loopbench.md $(PART)
