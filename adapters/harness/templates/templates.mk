# What `loopcheck new --lang` writes for the languages other than C.
templates_DATA := $(wildcard $(addprefix adapters/tinypoll/*/*.,in cpp hpp rs toml py)) \
	$(wildcard adapters/harness/python/loopcheck_*.py)
$(BIN)/loopcheck: $(BUILD)/generated/templates.data.o

CARGO ?= cargo
.PHONY: lint-templates
lint-templates: ## check the C++ and Rust that `loopcheck new` writes (CARGO names Cargo)
	@clang-format --dry-run --Werror adapters/tinypoll/cxx/*pp
	@clang-tidy --quiet adapters/tinypoll/cxx/adapter.cpp -- -std=c++17 -fno-caret-diagnostics \
		-Iadapters/include
	@rm -rf $(BUILD)/lint/rust && mkdir -p $(BUILD)/lint && cp -r adapters/tinypoll/rust $(BUILD)/lint
	@cd $(BUILD)/lint/rust && $(CARGO) fmt --check && $(CARGO) clippy --quiet -- -D warnings
