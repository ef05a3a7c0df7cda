# What the two programs' children link, and what their parents do.
CHILD_OBJECTS := $(call objects,adapters/harness/child/*.c spec/capability.c spec/description.c spec/kind.c)
# The unwinder is linked in, since loading it would slow the start of every child.
CHILD_LIBS := -ldl -static-libgcc
# Only loopcheck's child has the simulated clock, the scheduler, and the functions that replace libc's.
SIMULATION_OBJECTS := $(call objects,adapters/harness/child/simulation/*.c adapters/harness/child/scheduler/*.c)
LIBC_OBJECTS := $(call objects,adapters/harness/child/libc/*.c)
HARNESS_OBJECTS := $(call objects,adapters/harness/common/*.c adapters/harness/parent/*.c)

TEST_SUPPORT := $(call objects,adapters/harness/test/support.c)
FIXTURE_ADAPTERS := $(patsubst %,$(BUILD)/test/%.so,faulty hangs waits)
FIXTURES += $(FIXTURE_ADAPTERS)
$(FIXTURE_ADAPTERS): $(BUILD)/test/%.so: \
		$(BUILD)/obj/adapters/harness/test/fixtures/%.o
	$(LINK_ADAPTER) -ldl
TESTS += $(BUILD)/test/adapters
$(BUILD)/test/adapters: $(call objects,adapters/harness/test/*.c)
	$(LINK) $(PARENT_LIBS)

include $(wildcard adapters/harness/*/*.mk)
