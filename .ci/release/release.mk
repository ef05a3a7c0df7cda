# What the releases promised. Each has a folder named for its commit, with its headers in include/ and
# what it wrote or read in files/. names/ has what any of them let users name. None of those may
# change. programs/ is built against the headers of each.
RELEASE := .ci/release
RELEASES := bee0cd0 e2130b3
FROZEN := $(BUILD)/test/frozen
FROZEN_CC = $(call say,cc  ) $(CC) -D_GNU_SOURCE -I$(RELEASE)/$(notdir $(@D))/include $(ALL_CFLAGS) $(LDFLAGS)

$(foreach release,$(RELEASES),$(addprefix $(FROZEN)/$(release)/,adapter.so workload.so)): \
		$(FROZEN)/%.so: $(RELEASE)/programs/$$(*F).c
	$(FROZEN_CC) -shared -o $@ $<
$(foreach release,$(RELEASES),$(addprefix $(FROZEN)/$(release)/,phaseloop layout)): \
		$(FROZEN)/%: $(RELEASE)/programs/$$(*F).c $(PHASELOOP)
	$(FROZEN_CC) -o $@ $< $(PHASELOOP) -Wl,-rpath,'$$ORIGIN/../../../lib'

# The same source against today's headers, which must also still compile the other programs.
TODAYS_HEADERS := -Iadapters/include -Ibench/include -Iimpl/include
$(FROZEN)/layout-today: $(wildcard $(RELEASE)/programs/*.c $(foreach part,impl adapters bench,$(part)/include/*.h $(part)/include/*/*.h))
	$(call say,cc  ) $(CC) -D_GNU_SOURCE $(TODAYS_HEADERS) $(ALL_CFLAGS) -fsyntax-only $(filter %.c,$^)
	@$(CC) -D_GNU_SOURCE $(TODAYS_HEADERS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(RELEASE)/programs/layout.c

# What `make install` would install, with the files of the adapters that were left out.
$(FROZEN)/installed: FORCE
	$(call if_changed,$(foreach pair,$(INSTALLED) $(NOT_BUILT),$(lastword $(subst :, ,$(pair)))))

FIXTURES += $(FROZEN)/layout-today $(FROZEN)/installed \
	$(foreach release,$(RELEASES),$(addprefix $(FROZEN)/$(release)/,adapter.so workload.so phaseloop layout))
TESTS += $(BUILD)/test/release
$(BUILD)/obj/$(RELEASE)/test.o: FLAGS += -DSOURCE_FOLDER='"$(CURDIR)"'
$(BUILD)/test/release: $(call objects,$(RELEASE)/test.c) $(TEST_SUPPORT)
	$(LINK) $(PARENT_LIBS)
