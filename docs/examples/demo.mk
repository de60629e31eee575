# `make demo`: an order workflow across real processes, on a private instance.

$(BUILD)/demo: $(call objects_of,docs/examples/demo.c) $(STATIC_LIB)
	$(call link)

.PHONY: demo
demo: $(PROGRAM) $(BUILD)/demo
	$Qdocs/examples/demo.sh $^
