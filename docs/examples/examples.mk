# `make examples` builds the programs that docs/library.md describes. tests/e2e/examples.c runs them.

EXAMPLES := $(addprefix $(BUILD)/examples/,gateway twap deadman heartbeats)

$(EXAMPLES): $(BUILD)/examples/%: $(BUILD)/obj/docs/examples/%.o $(STATIC_LIB)
	$(call link)

.PHONY: examples
examples test-e2e: $(EXAMPLES)
