# The crash simulator: the library built again, with a pause before every shared access.

STEPPED := $(BUILD)/tests/stepped
STEPPED_OBJECTS := $(call objects_of,$(addprefix stepped/,$(LIB_SOURCES) $(wildcard tests/stepped/*.c)))
STEPPED_LDFLAGS := -Wl,--wrap=mmap,--wrap=munmap
SOAK_SEED ?= 1

$(BUILD)/obj/stepped/shm/segment/ring.o: OBJECT_FLAGS += $(DPDK_CPPFLAGS)
$(BUILD)/lint/tests/stepped/%.ok: LINT_FLAGS += -DDUE_STEPPED

$(BUILD)/obj/stepped/%.o: %.c | check-build-deps
	@mkdir -p $(@D) && echo "  CC    $< (stepped)"
	$Q$(CC) $(ALL_CPPFLAGS) -DDUE_STEPPED $(ALL_CFLAGS) $(OBJECT_FLAGS) -MMD -MP -c $< -o $@

$(STEPPED): $(STEPPED_OBJECTS)
	$(call link,$(STEPPED_LDFLAGS))

.PHONY: test-stepped soak soak-stepped
test: test-stepped
soak: soak-stepped

test-stepped: $(STEPPED)
	$Q$(TEST_ENV) $< scripts 1 7
	$Q$(TEST_ENV) $< chance 1 3000
	$Q$(TEST_ENV) $< scribble 1 1000

soak-stepped: $(STEPPED)
	$Q$(TEST_ENV) $< scripts 1 1
	$Q$(TEST_ENV) $< chance $(SOAK_SEED) 300000
	$Q$(TEST_ENV) $< scribble $(SOAK_SEED) 100000
