#What the two programs' children link, and what their parents do.
CHILD_OBJECTS := $(call objects,adapters/harness/child/*.c spec/capability.c spec/description.c)
CHILD_LIBS := -ldl
HARNESS_OBJECTS := $(call objects,adapters/harness/common/*.c adapters/harness/parent/*.c)

TEST_SUPPORT := $(call objects,adapters/harness/test/support.c)
FIXTURES += $(BUILD)/test/misfit.so
$(BUILD)/test/misfit.so: $(call objects,adapters/harness/test/fixtures/misfit.c)
	$(LINK_ADAPTER) -ldl
TESTS += $(BUILD)/test/adapters
$(BUILD)/test/adapters: $(call objects,adapters/harness/test/*.c)
	$(LINK) $(PARENT_LIBS)

include $(wildcard adapters/harness/*/*.mk)
