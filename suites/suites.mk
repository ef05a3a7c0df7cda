PRODUCTS += $(BIN)/loopcheck $(PRIVATE)/loopcheck-child

suites_DATA := $(sort $(wildcard suites/cases/*/*.loop suites/probes/*.c))
# The parent never runs a probe. It links them to know their names, rules and needs.
PROBE_OBJECTS := $(filter-out %/main.o %/interpreter.o,$(call objects,suites/child/*.c suites/probes/*.c)) \
	$(CHILD_OBJECTS) $(SIMULATION_OBJECTS) $(call objects,spec/lang/statement.c)
SUITES_OBJECTS := $(call objects,$(patsubst %,suites/%/*.c,check run fuzz)) $(PROBE_OBJECTS) \
	$(PARENT_OBJECTS) $(BUILD)/generated/suites.data.o

$(BIN)/loopcheck: $(call objects,suites/cli/*.c) $(SUITES_OBJECTS)
	$(LINK) $(PARENT_LIBS) $(CHILD_LIBS)
$(PRIVATE)/loopcheck-child: $(call objects,suites/child/*.c) $(PROBE_OBJECTS) $(LIBC_OBJECTS)
	$(LINK) -Wl,--export-dynamic,-z,now $(CHILD_LIBS)

include suites/repro/repro.mk

# The broken loops wrap phaseloop's adapter, whose one symbol gets another name.
SOUND_OBJECTS := $(BUILD)/obj/suites/test/broken/sound.o \
	$(filter-out %/adapter.o,$(call adapter_objects,phaseloop))
BROKEN_OBJECTS := $(filter-out %/list.o,$(call objects,suites/test/broken/*.c)) $(SOUND_OBJECTS)
$(BUILD)/obj/suites/test/broken/sound.o: $(BUILD)/obj/adapters/phaseloop/adapter.o
	$(call say,copy) objcopy --redefine-sym loopcheck_adapter=sound_adapter $< $@
$(BUILD)/test/broken.so: $(BROKEN_OBJECTS) $(PHASELOOP)
	$(LINK_ADAPTER) $(PHASELOOP) -Wl,-rpath,'$$ORIGIN/../lib'
$(BUILD)/test/broken-loops: $(call objects,suites/test/broken/list.c) $(BROKEN_OBJECTS) $(PHASELOOP)
	$(LINK) $(PHASELOOP) -Wl,-rpath,'$$ORIGIN/../lib'
FIXTURES += $(BUILD)/test/broken.so $(BUILD)/test/broken-loops

$(BUILD)/test/legal.so: $(call objects,suites/test/legal/*.c)
	$(LINK_ADAPTER)
$(BUILD)/test/legal-streams.so: $(call objects,suites/test/legal/streams/*.c) $(SOUND_OBJECTS) $(PHASELOOP)
	$(LINK_ADAPTER) $(PHASELOOP) -Wl,-rpath,'$$ORIGIN/../lib'
$(BUILD)/obj/suites/test/legal/streams/%.o: FLAGS += -Iimpl/include
FIXTURES += $(BUILD)/test/legal.so $(BUILD)/test/legal-streams.so

TESTS += $(BUILD)/test/suites
$(BUILD)/test/suites: $(call objects,suites/test/*.c suites/test/legal/freedoms.c) $(SUITES_OBJECTS) $(TEST_SUPPORT)
	$(LINK) $(PARENT_LIBS) $(CHILD_LIBS)
$(BUILD)/obj/suites/test/node.o $(BUILD)/obj/suites/test/findings.o: FLAGS += -DSOURCE_FOLDER='"$(CURDIR)"'
LINT_FLAGS += -DSOURCE_FOLDER='"."'

$(BUILD)/test/checker-cost: $(call objects,suites/prove/checker-cost.c) $(SUITES_OBJECTS)
	$(LINK) $(PARENT_LIBS) $(CHILD_LIBS)
FIXTURES += $(BUILD)/test/checker-cost

.PHONY: prove-suites history
prove-suites: all $(addprefix $(BUILD)/test/,broken.so broken-loops legal.so checker-cost) ## measure loopcheck itself into results/published/loopcheck.md (slow); PART=NAME
	@suites/prove/run $(BUILD) results/published/loopcheck.md $(PART)

LIBRARY ?= libuv
history: all ## draw which case changed at which release of LIBRARY in FOLDERS, with the loops in BESIDE, into OUT
	@$(BIN)/loopcheck releases $(FOLDERS:%=--loop '$(LIBRARY)@%') $(BESIDE:%=--loop '%') $(OUT:%=--out '%')

