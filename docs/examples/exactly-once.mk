# The example of docs/durability.md, which tests/e2e/durability.c runs.

$(BUILD)/exactly-once: $(call objects_of,docs/examples/exactly-once.c) $(STATIC_LIB)
	$(call link)

test-e2e: $(BUILD)/exactly-once
