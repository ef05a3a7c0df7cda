# What the first release promised. include/ holds its headers, names/ what it let users name, and
# files/ what it wrote or read. None of the three may change. programs/ is built against include/.
RELEASE := .ci/release
FROZEN := $(BUILD)/test/frozen

$(BUILD)/obj/$(RELEASE)/programs/%.o: $(RELEASE)/programs/%.c
	$(call say,cc  ) $(CC) -D_GNU_SOURCE -I$(RELEASE)/include $(ALL_CFLAGS) -c -o $@ $<
$(FROZEN)/%.so: $(BUILD)/obj/$(RELEASE)/programs/%.o
	$(LINK_ADAPTER)
$(FROZEN)/phaseloop $(FROZEN)/layout: $(FROZEN)/%: $(BUILD)/obj/$(RELEASE)/programs/%.o $(PHASELOOP)
	$(LINK) $(PHASELOOP) -Wl,-rpath,'$$ORIGIN/../../lib'

# The same source against today's headers, which must also still compile the other programs.
TODAYS_HEADERS := -Iadapters/include -Ibench/include -Iimpl/include
$(FROZEN)/layout-today: $(wildcard $(RELEASE)/programs/*.c $(foreach part,impl adapters bench,$(part)/include/*.h $(part)/include/*/*.h))
	$(call say,cc  ) $(CC) -D_GNU_SOURCE $(TODAYS_HEADERS) $(ALL_CFLAGS) -fsyntax-only $(filter %.c,$^)
	@$(CC) -D_GNU_SOURCE $(TODAYS_HEADERS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(RELEASE)/programs/layout.c

# What `make install` would install, with the files of the adapters that were left out.
$(FROZEN)/installed: FORCE
	$(call if_changed,$(foreach pair,$(INSTALLED) $(NOT_BUILT),$(lastword $(subst :, ,$(pair)))))

FIXTURES += $(addprefix $(FROZEN)/,adapter.so workload.so phaseloop layout layout-today installed)
TESTS += $(BUILD)/test/release
$(BUILD)/obj/$(RELEASE)/test.o: FLAGS += -DSOURCE_FOLDER='"$(CURDIR)"'
$(BUILD)/test/release: $(call objects,$(RELEASE)/test.c) $(TEST_SUPPORT)
	$(LINK) $(PARENT_LIBS)
