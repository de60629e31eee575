# One libFuzzer program for each tests/fuzz/NAME.c. `make fuzz` runs them all briefly from a fixed
# seed; `make fuzz-NAME FUZZ_RUNS=-1 FUZZ_SEED=0` runs one until it is stopped.
# First inputs come from tests/fuzz/seeds/NAME/ and from the files in FUZZ_INPUTS_NAME.

FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_RUNS ?= 50000
FUZZ_SEED ?= 1
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_INPUTS_zone := $(addprefix /usr/share/zoneinfo/,UTC America/New_York Australia/Lord_Howe)
FUZZ_INPUTS_journal := tests/fixtures/state-1/journal

.PHONY: fuzz fuzzers $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)

fuzzers:
	$Q$(MAKE) --no-print-directory CC=clang BUILD=$(FUZZ_BUILD) CFLAGS='-O1 -g' \
		SANITIZE=address,undefined,fuzzer-no-link $(FUZZERS:%=$(FUZZ_BUILD)/fuzzer-%)

# The corpus starts afresh, so that a seed gives the same run.
$(FUZZERS:%=fuzz-%): fuzz-%: fuzzers
	$Qrm -rf $(FUZZ_BUILD)/corpus/$* && mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(if $(FUZZ_INPUTS_$*),$Qcp $(FUZZ_INPUTS_$*) $(FUZZ_BUILD)/corpus/$*)
	$Q$(FUZZ_BUILD)/fuzzer-$* -seed=$(FUZZ_SEED) -runs=$(FUZZ_RUNS) -timeout=10 -verbosity=0 \
		-print_funcs=0 -close_fd_mask=3 -artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$* \
		$(wildcard tests/fuzz/seeds/$*)
	@echo "  FUZZ  $*: $(FUZZ_RUNS) inputs, no failure"

# The inner make runs the rest.
$(FUZZERS:%=$(BUILD)/obj/tests/fuzz/%.o): OBJECT_FLAGS += $(PROGRAM_CPPFLAGS)

$(BUILD)/fuzzed.a: $(filter-out %/cli/main.o,$(PROGRAM_OBJECTS)) $(LIB_OBJECTS)
	$Qrm -f $@ && $(AR) rcs --thin $@ $(abspath $^)

$(BUILD)/fuzzer-%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/fuzzed.a
	$(call link,-fsanitize=fuzzer,$(PROGRAM_LIBS) -lrte_ring)
