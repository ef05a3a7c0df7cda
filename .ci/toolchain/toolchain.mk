# phaseloop replaces nothing, so it can be built alone for a target that this refuses.
.PHONY: supported-target
supported-target:
	@$(CC) $(CPPFLAGS) $(CFLAGS) -E -o /dev/null .ci/toolchain/supported.h
$(CHILD_OBJECTS) $(LIBC_OBJECTS): | supported-target

TESTS += $(BUILD)/test/toolchain
$(BUILD)/obj/.ci/toolchain/test.o: FLAGS += -DSOURCE_FOLDER='"$(CURDIR)"'
$(BUILD)/test/toolchain: $(call objects,.ci/toolchain/test.c) $(TEST_SUPPORT)
	$(LINK) $(PARENT_LIBS)
