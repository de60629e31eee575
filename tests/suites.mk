# One Criterion program for each folder of tests. `make test-unit FILTER='wheel/*'` runs a part.

SUITES := $(foreach s,unit model crash e2e,$(if $(wildcard tests/$s/*.c),$s))
SUPPORT_SOURCES := $(wildcard tests/support/*.c)
TEST_SOURCES := $(SUPPORT_SOURCES) $(foreach s,$(SUITES),$(wildcard tests/$s/*.c))
TEST_CPPFLAGS := $(PROGRAM_CPPFLAGS) -DBUILD_DIR='"$(abspath $(BUILD))"' -DSOURCE_DIR='"$(CURDIR)"'
TEST_LIBS := $(PROGRAM_LIBS) -lcriterion -lrte_ring

# Without these, a leak or undefined behaviour in a test's process would still pass.
TEST_ENV := ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1

.PHONY: test check-test-deps $(SUITES:%=test-%)
test: $(SUITES:%=test-%)

check-test-deps:
	$(call require,criterion,,make deps test)

$(call objects_of,$(TEST_SOURCES)): OBJECT_FLAGS += $(TEST_CPPFLAGS)
$(call objects_of,$(TEST_SOURCES)): | check-test-deps

# Everything but main, with its inner names visible.
INTERNALS := $(BUILD)/tests/internals.a
$(INTERNALS): $(call objects_of,$(SUPPORT_SOURCES)) $(filter-out %/cli/main.o,$(PROGRAM_OBJECTS)) \
		$(LIB_OBJECTS)
	$Qmkdir -p $(@D) && rm -f $@ && $(AR) rcs --thin $@ $(abspath $^)

$(foreach s,$(SUITES),$(eval $(BUILD)/tests/$s: $(call objects_of,$(wildcard tests/$s/*.c))))
$(SUITES:%=$(BUILD)/tests/%): $(INTERNALS)
	$(call link,$(NO_LTO_LINK),$(TEST_LIBS))

test-crash test-e2e: $(PROGRAM)

$(SUITES:%=test-%): test-%: $(BUILD)/tests/%
	$Q$(TEST_ENV) tests/support/run-suite.sh $< $(if $(FILTER),'$(FILTER)')

$(BUILD)/obj/tests/unit/segment.o: OBJECT_FLAGS += $(DPDK_CPPFLAGS)
