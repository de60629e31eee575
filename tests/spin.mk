# Model checks of the lock-free protocols.

SPIN_MODELS := slot keys bell summons

.PHONY: spin $(SPIN_MODELS:%=spin-%)
spin: $(SPIN_MODELS:%=spin-%)

$(SPIN_MODELS:%=spin-%): spin-%:
	$Qtests/spin/check.sh tests/spin/$*.pml $(BUILD)/spin/$*
