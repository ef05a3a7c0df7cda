# An adapter is built if the library that it needs is installed, which NAME_PACKAGES asks pkg-config.
libuv_PACKAGES := libuv
libevent_PACKAGES := libevent_core libevent_pthreads
glib_PACKAGES := glib-2.0
sd-event_PACKAGES := libsystemd
tevent_PACKAGES := tevent talloc

ALL_ADAPTERS := $(patsubst adapters/%/adapter.c,%,$(wildcard adapters/*/adapter.c))
$(foreach name,$(ALL_ADAPTERS),$(eval $(name)_LIBS := $(if $($(name)_PACKAGES),$(call package_libs,$($(name)_PACKAGES)))))
# libev has no pkg-config file.
libev_LIBS := $(shell $(CC) $(CPPFLAGS) -E -include ev.h -x c /dev/null >/dev/null 2>&1 && echo -lev)
# RUNPATH and not RPATH, so that phaseloop@DIR can go ahead of it.
phaseloop_LIBS := $(PHASELOOP) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/..'

ADAPTERS := $(foreach name,$(ALL_ADAPTERS),$(if $($(name)_LIBS),$(name))) tinypoll
LEFT_OUT := $(filter-out $(ADAPTERS),$(ALL_ADAPTERS))
PRODUCTS += $(ADAPTERS:%=$(PRIVATE)/%.so)

# Every adapter is built by these two rules, and sees no header of the project but the contract.
adapter_flags = $(if $1,$(call package_flags,$1) \
	-DLIBRARY_VERSION='"$(shell pkg-config --modversion $(firstword $1))"')
$(BUILD)/obj/adapters/%/adapter.o: adapters/%/adapter.c
	$(call say,cc  ) $(CC) -D_GNU_SOURCE -Iadapters/include $(CPPFLAGS) $(FLAGS) \
		$(call adapter_flags,$($*_PACKAGES)) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
LINK_ADAPTER = $(LINK) -shared -Wl,-z,now
$(ADAPTERS:%=$(PRIVATE)/%.so): $(PRIVATE)/%.so: $(BUILD)/obj/adapters/%/adapter.o
	$(LINK_ADAPTER) $($*_LIBS)

$(BUILD)/obj/adapters/phaseloop/%.o: FLAGS += -Iimpl/include
$(PRIVATE)/phaseloop.so: $(PHASELOOP)

# For `loopcheck build`, which can also make an adapter that was left out, and for `loopcheck new`.
PRODUCTS += $(addprefix $(BUILD)/share/loopcheck/,$(ALL_ADAPTERS:%=adapters/%/adapter.c) adapters/tinypoll/tinypoll.h)
$(BUILD)/share/loopcheck/adapters/%: adapters/%
	$(call say,copy) cp $< $@
adapters_DATA := $(addprefix adapters/tinypoll/,adapter.c tinypoll.h Makefile.in)
$(BIN)/loopcheck: $(BUILD)/generated/adapters.data.o

include adapters/harness/harness.mk
