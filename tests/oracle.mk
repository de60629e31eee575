# Compares generated calendars with Debian's croniter: `make test-calendars ORACLE_SEED=7`.

ORACLE_SEED ?= 1
ORACLE_COUNT ?= 4000

.PHONY: test-calendars
test-calendars: $(SHARED_LIB)
	$Q/usr/bin/python3 tests/oracle/calendars.py $(abspath $<) $(ORACLE_SEED) $(ORACLE_COUNT)
