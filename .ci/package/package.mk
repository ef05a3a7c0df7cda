# Installing and packaging. The build folder is laid out like a prefix, so the programs find their
# files in either.
PRODUCTS += $(BUILD)/lib/libphaseloop.a $(BUILD)/lib/libphaseloop.so $(BIN)/loopcheck-ci

$(BUILD)/lib/libphaseloop.a: $(PHASELOOP_OBJECTS) $(BUILD)/generated/ring
	$(call say,ar  ) rm -f $@; $(AR) rcsD $@ $(filter %.o,$^)
$(BUILD)/lib/libphaseloop.so: | $(PHASELOOP)
	$(call say,link) ln -sf $(notdir $(PHASELOOP)) $@
$(BIN)/loopcheck-ci: results/ci/loopcheck-ci
	$(call say,copy) sed 's/@VERSION@/$(VERSION)/' $< >$@ && chmod +x $@

PHASELOOP_HEADERS := $(patsubst impl/%,$(BUILD)/%,$(wildcard impl/include/*.h impl/include/*/*.h))
PRODUCTS += $(PHASELOOP_HEADERS)
$(PHASELOOP_HEADERS): $(BUILD)/%: impl/%
	$(call say,copy) cp $< $@

MAN_PAGES := $(addprefix $(BUILD)/share/man/man1/,loopcheck.1 loopbench.1 loopcheck-ci.1)
$(MAN_PAGES): $(BUILD)/share/man/man1/%.1: $(BIN)/% .ci/package/man-page
	$(call say,man ) .ci/package/man-page $< >$@

MANUAL := $(sort $(wildcard README.md CHANGELOG.md LICENSE */README.md spec/*.md results/*.md spec/rules.ini))
# Each is SOURCE:PATH, with the path below the prefix.
INSTALLED = $(foreach file,$(PRODUCTS) $(MAN_PAGES),$(file):$(file:$(BUILD)/%=%)) \
	$(foreach file,$(MANUAL),$(file):share/doc/loopcheck/$(file)) \
	results/ci/gitlab-ci.yml:share/doc/loopcheck/adapters/ci/gitlab-ci.yml \
	.ci/package/phaseloop.3:share/man/man3/phaseloop.3 \
	$(foreach name,loopcheck phaseloop,.ci/package/$(name).pc.in:lib/pkgconfig/$(name).pc)
# An earlier build may have had these.
NOT_BUILT = $(LEFT_OUT:%=:lib/loopcheck/%.so) $(LEFT_OUT:%=:lib/loopcheck/twins/%.so)

# By the environment, so that no shell reads a user's path.
install uninstall deb: export INSTALL_PREFIX = $(PREFIX)
install uninstall: export INSTALL_ROOT = $(DESTDIR)
install deb: export INSTALL_VERSION = $(VERSION)
install deb: export INSTALL_PRIVATE_LIBS = $(strip -pthread $(RING_LIBS))

.PHONY: install uninstall dist deb test-package
install: all $(MAN_PAGES) ## install under PREFIX (default /usr/local), within DESTDIR if that is set
	@.ci/package/install add $(INSTALLED)

uninstall: ## remove what `install` put there
	@.ci/package/install remove $(INSTALLED) $(NOT_BUILT)

dist: ## pack the last commit as build/loopcheck-VERSION.tar.gz
	@test -e .git || { echo "make dist needs a git checkout" >&2; exit 1; }
	@git diff --quiet HEAD || echo "The changes that are not committed are left out." >&2
	@mkdir -p $(BUILD)
	git archive --prefix=loopcheck-$(VERSION)/ -o $(BUILD)/loopcheck-$(VERSION).tar.gz HEAD

deb: all $(MAN_PAGES) ## make a Debian package in build/
	@.ci/package/deb $(BUILD) $(INSTALLED)

# Not among the TESTS: it needs git and Debian's tools, and builds everything again.
$(BUILD)/obj/.ci/package/test.o: FLAGS += -DSOURCE_FOLDER='"$(CURDIR)"'
$(BUILD)/test/package: $(call objects,.ci/package/test.c) $(TEST_SUPPORT)
	$(LINK) $(PARENT_LIBS)
test-package: $(BUILD)/test/package ## build the tarball, and try what it installs and packages
	@$< --jobs 1
