# An adapter is built if the library that it needs is installed, which NAME_PACKAGES asks pkg-config.
libuv_PACKAGES := libuv
libevent_PACKAGES := libevent_core libevent_pthreads
glib_PACKAGES := glib-2.0 gio-unix-2.0
sd-event_PACKAGES := libsystemd
tevent_PACKAGES := tevent talloc
liburing_PACKAGES := 'liburing >= 2.3'

# An adapter is all the C or C++ files of a folder that has an adapter.c or an adapter.cpp.
ALL_ADAPTERS := $(notdir $(patsubst %/,%,$(dir $(wildcard adapters/*/adapter.c adapters/*/adapter.cpp))))
adapter_sources = $(wildcard adapters/$1/*.c adapters/$1/*.cpp)
adapter_objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(call adapter_sources,$1)))

$(foreach name,$(ALL_ADAPTERS),$(eval $(name)_LIBS := $(if $($(name)_PACKAGES),$(call package_libs,$($(name)_PACKAGES)))))
# These two have no pkg-config file. Asio is all headers.
libev_LIBS := $(shell $(CC) $(CPPFLAGS) -E -include ev.h -x c /dev/null >/dev/null 2>&1 && echo -lev)
asio_LIBS := $(shell $(CXX) $(CPPFLAGS) -E -include asio/version.hpp -x c++ /dev/null >/dev/null 2>&1 && echo -pthread)
# RUNPATH and not RPATH, so that phaseloop@DIR can go ahead of it.
phaseloop_LIBS := $(PHASELOOP) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/..'

ADAPTERS := $(foreach name,$(ALL_ADAPTERS),$(if $($(name)_LIBS),$(name))) tinypoll
LEFT_OUT := $(filter-out $(ADAPTERS),$(ALL_ADAPTERS))
PRODUCTS += $(ADAPTERS:%=$(PRIVATE)/%.so)

# The names that `--loop` knows, with the usual four first.
USUAL_ADAPTERS := phaseloop libuv libev libevent
BUILT_IN_LOOPS := $(USUAL_ADAPTERS) $(sort $(filter-out $(USUAL_ADAPTERS),$(ALL_ADAPTERS)))
$(BUILD)/generated/loops.h: FORCE
	$(call if_changed,#define BUILT_IN_LOOPS $(BUILT_IN_LOOPS:%="%",) NULL)
GENERATED_HEADERS += $(BUILD)/generated/loops.h

# An adapter sees no header of the project but the contract.
ADAPTER_FLAGS = -D_GNU_SOURCE -Iadapters/include $(CPPFLAGS) $(FLAGS) \
	$(if $($(*D:adapters/%=%)_PACKAGES),$(call package_flags,$($(*D:adapters/%=%)_PACKAGES)))
LINT_FLAGS += $(call package_flags,$(glib_PACKAGES))
ADAPTER_SOURCES := $(foreach name,$(ALL_ADAPTERS),$(call adapter_sources,$(name)))
$(call objects,$(filter %.c,$(ADAPTER_SOURCES))): $(BUILD)/obj/%.o: %.c
	$(call say,cc  ) $(CC) $(ADAPTER_FLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
$(BUILD)/obj/%.o: %.cpp
	$(call say,c++ ) $(CXX) $(ADAPTER_FLAGS) $(ALL_CXXFLAGS) -MMD -MP -c -o $@ $<
LINK_ADAPTER = $(LINK) -shared -Wl,-z,now
$(ADAPTERS:%=$(PRIVATE)/%.so): $(PRIVATE)/%.so: $$(call adapter_objects,$$*)
	$(LINK_ADAPTER) $($*_LIBS) $(if $(wildcard adapters/$*/*.cpp),-lstdc++)

$(BUILD)/obj/adapters/phaseloop/%.o: FLAGS += -Iimpl/include
$(PRIVATE)/phaseloop.so: $(PHASELOOP)

# For `loopcheck build`, which can also make an adapter that was left out, and for `loopcheck new`.
PRODUCTS += $(addprefix $(BUILD)/share/loopcheck/,$(ADAPTER_SOURCES) \
	$(wildcard $(ALL_ADAPTERS:%=adapters/%/*.h) $(ALL_ADAPTERS:%=adapters/%/*.hpp)))
$(BUILD)/share/loopcheck/adapters/%: adapters/%
	$(call say,copy) cp $< $@
adapters_DATA := $(addprefix adapters/tinypoll/,adapter.c tinypoll.h Makefile.in)
$(BIN)/loopcheck: $(BUILD)/generated/adapters.data.o

include adapters/harness/harness.mk
