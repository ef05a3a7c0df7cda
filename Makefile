# The entry point. Each folder brings its own .mk, and `make help` lists the targets.
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

ifneq ($(filter deps,$(MAKECMDGOALS)),)

# Make asks pkg-config as it reads the rules, so the other goals get a second make, afterwards.
other_goals := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: $(MAKECMDGOALS)
deps: ## install the missing packages with apt; it can share a call with any other target
	@.ci/deps
ifneq ($(other_goals),)
$(firstword $(other_goals)): deps
	@$(MAKE) $(other_goals)
$(wordlist 2,$(words $(other_goals)),$(other_goals)): $(firstword $(other_goals))
	@:
endif

else

ifneq ($(filter report,$(MAKECMDGOALS)),)
MAKEFLAGS += -j$(shell nproc)
endif

BUILD := build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
VERSION := $(shell sed -n 's/^.define PL_VERSION "\(.*\)"/\1/p' impl/include/phaseloop.h)

BIN := $(BUILD)/bin
PRIVATE := $(BUILD)/lib/loopcheck
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wno-unused-parameter
ALL_CPPFLAGS = -D_GNU_SOURCE -DLOOPCHECK_VERSION='"$(VERSION)"' -I. -Iadapters/include \
	-I$(BUILD)/generated $(CPPFLAGS)
# In C an enumerator is an int, so clang's warning of one beside a double is for C++ only.
ALL_CFLAGS = -std=gnu11 -fPIC -fvisibility=hidden -pthread $(WARNINGS) -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-enum-float-conversion $(CFLAGS)
ALL_CXXFLAGS = -std=gnu++17 -fPIC -fvisibility=hidden -pthread $(WARNINGS) $(CXXFLAGS)

# $(call package_flags,PACKAGES): other projects' headers are not held to these warnings.
package_flags = $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags $1))
package_libs = $(shell pkg-config --silence-errors --libs $1)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1))

PARENT_FLAGS := $(call package_flags,gio-2.0 jansson)
PARENT_LIBS := $(call package_libs,gio-2.0 jansson) -lm
TEST_FLAGS := $(call package_flags,criterion)
TEST_LIBS := $(call package_libs,criterion)

ifeq ($(strip $(PARENT_LIBS)),-lm)
$(warning GLib, jansson or pkg-config is missing; `make deps` installs them)
endif

# V=1 shows whole commands.
say = @$(if $V,set -x;,echo '  $1 $@';) mkdir -p $(@D);
LINK = $(call say,link) $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBS)

$(BUILD)/obj/%.o: %.c | generated-headers
	$(call say,cc  ) $(CC) $(ALL_CPPFLAGS) $(PARENT_FLAGS) $(FLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# $(call if_changed,TEXT) writes the target only if that changes it.
if_changed = @mkdir -p $(@D); echo '$1' | cmp -s - $@ || echo '$1' >$@

# NAME.data.o builds the files in NAME_DATA into a program, for files_built_in().
.SECONDEXPANSION:
.SECONDARY:
$(BUILD)/generated/%.xml: FORCE
	$(call if_changed,<gresources><gresource prefix="/">$($*_DATA:%=<file>%</file>)</gresource></gresources>)
$(BUILD)/generated/%.data.o: $(BUILD)/generated/%.xml $$($$*_DATA)
	$(call say,data) glib-compile-resources --generate-source --c-name $* --target $(@:.o=.c) \
		--sourcedir . --sourcedir $(BUILD)/generated $<
	@$(CC) $(PARENT_FLAGS) -fPIC $(CFLAGS) -w -c -o $@ $(@:.o=.c)

# Each .mk adds to PRODUCTS (what is built and installed), TESTS (Criterion programs), FIXTURES
# (what else those need) and GENERATED_HEADERS.
include $(wildcard $(foreach part,impl adapters spec results suites bench,$(part)/$(part).mk))
include suites/test/parsers/parsers.mk $(wildcard .ci/*/*.mk)
.PHONY: generated-headers
generated-headers: $(GENERATED_HEADERS)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

.PHONY: all test test-programs lint format clean help FORCE
all: supported-target $(PRODUCTS) ## build loopcheck and loopbench into build/bin (the default)
	@$(if $(LEFT_OUT),echo "Left out the adapters whose libraries are not installed: $(LEFT_OUT)")

$(BUILD)/test/%: LIBS += $(TEST_LIBS)
test-programs: all $(TESTS) $(FIXTURES)
test: test-programs ## run all tests
	@rm -rf $(BUILD)/scratch
	@status=0; for program in $(TESTS); do \
		echo "$$program"; $$program --tap=$$program.tap || status=1; done; \
	awk 'sub(/^ok - /, "Skipped ") && sub(/ *\# SKIP/, ":") { print; count++ } \
		END { if (count) print "Tests skipped: " count }' $(TESTS:=.tap) && \
	awk '/^(not )?ok/ { lines = /^not/ ? 6 : 0 } lines-- > 0 { print substr($$0, 1, 300) }' \
		$(TESTS:=.tap) && exit $$status

C_FILES = $(shell find .ci impl adapters spec results suites bench -name '*.[ch]' -o -name '*.[ch]pp' \
	-o -name '*.inc')
$(BUILD)/lint/%.cpp.ok: %.cpp .clang-tidy $$(wildcard $$(*D)/*.hpp) adapters/include/loopcheck/adapter.h
	$(call say,tidy) clang-tidy --quiet $< -- -std=gnu++17 -fno-caret-diagnostics $(ALL_CPPFLAGS) && touch $@
$(BUILD)/lint/%.ok: % .clang-tidy $$(filter %.h,$$(C_FILES)) | generated-headers
	$(call say,tidy) clang-tidy --quiet $< -- -std=gnu11 -fno-caret-diagnostics $(ALL_CPPFLAGS) \
		-Iimpl/include $(PARENT_FLAGS) $(TEST_FLAGS) $(LINT_FLAGS) && touch $@
lint: $$(patsubst %,$(BUILD)/lint/%.ok,$$(filter %.c %.cpp,$$(C_FILES))) ## check with clang-format, clang-tidy and shellcheck
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck $$(grep -rlE '^.!.*sh$$' .ci impl adapters spec results suites bench)
	@.ci/check-includes

format: ## format all C and C++ with clang-format
	@clang-format -i $(C_FILES)

clean: ## remove build/
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		awk -F'|' '{ printf "make %-14s %s\n", $$1, $$2 }'

endif
