# The long forms of the crash tests: 10,000 client kills and 1,000 daemon kills among them.

.PHONY: soak
soak: $(PROGRAM) $(BUILD)/tests/crash $(BUILD)/tests/e2e
	$QDUERING_SOAK=1 $(TEST_ENV) tests/support/run-suite.sh $(BUILD)/tests/crash
	$QDUERING_SOAK=1 $(TEST_ENV) tests/support/run-suite.sh $(BUILD)/tests/e2e 'reading/*'
