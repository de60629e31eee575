# `make lint`. Each C file's result is remembered; `make lint-c FILES='a.c b.c'` checks only those.

files_named = $(sort $(shell find .ci core shm io tuning bench tests docs -type f \( $1 \) \
	-not -path '*/build/*' 2>/dev/null))

FILES ?= $(call files_named,-name '*.[ch]' -o -name '*.cpp')
LINT_RESULTS := $(patsubst %.c,$(BUILD)/lint/%.ok,$(filter %.c,$(FILES)))
LINT_FLAGS = $(ALL_CPPFLAGS) $(TEST_CPPFLAGS) -std=gnu11 $(ARCH_FLAGS) $(WARNINGS) -Werror

# The analyser follows each function's paths only so far, to keep the whole run to minutes.
ANALYSER_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=20000

.PHONY: lint lint-c lint-format lint-shell lint-includes
lint: lint-includes lint-shell lint-c
lint-c: lint-format $(LINT_RESULTS)

lint-format:
	$Qclang-format --dry-run --Werror $(FILES)

lint-shell:
	$Qshellcheck $(call files_named,-name '*.sh' -o -path .ci/run)

lint-includes:
	$Qtests/lint/include-order.sh

$(BUILD)/lint/shm/segment/ring.ok $(BUILD)/lint/tests/unit/segment.ok: LINT_FLAGS += $(DPDK_CPPFLAGS)
$(BUILD)/lint/bench/%.ok: LINT_FLAGS += $(DPDK_CPPFLAGS)

$(BUILD)/lint/%.ok: %.c .clang-tidy
	@mkdir -p $(@D) && echo "  LINT  $<"
	$Qgcc $(LINT_FLAGS) -O2 -MMD -MP -MT $@ -MF $(@:.ok=.d) -S $< -o /dev/null
	$Qclang $(LINT_FLAGS) -fsyntax-only $<
	$Qclang-tidy --quiet $< -- $(LINT_FLAGS) $(ANALYSER_FLAGS) -fno-caret-diagnostics
	@touch $@

-include $(LINT_RESULTS:.ok=.d)
