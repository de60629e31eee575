# ThreadSanitizer over the engine and its clients, as threads of one process.

TSAN_BUILD := $(BUILD)/tsan

.PHONY: tsan

# gcc warns that ThreadSanitizer ignores fences. Ours order only atomic accesses, which cannot race.
tsan:
	$Q$(MAKE) --no-print-directory BUILD=$(TSAN_BUILD) SANITIZE=thread CFLAGS='-O1 -g -Wno-tsan' \
		$(TSAN_BUILD)/threads
	$QTSAN_OPTIONS=halt_on_error=1 $(TSAN_BUILD)/threads

$(BUILD)/threads: $(call objects_of,tests/tsan/threads.c) $(LIB_OBJECTS)
	$(call link,,)
