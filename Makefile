# Builds libduering, the duering program and the tests. docs/building.md lists targets and variables.

# ---- Debian packages: `make deps GOAL` installs PACKAGES and PACKAGES_GOAL ----

PACKAGES := gcc libc6-dev pkg-config tzdata libdpdk-dev liburing-dev libjson-c-dev libcsv-dev \
	libinih-dev libisal-dev libnuma-dev libmicrohttpd-dev libsystemd-dev libncurses-dev scdoc
PACKAGES_test := libcriterion-dev curl tmux
PACKAGES_test-prometheus := prometheus
PACKAGES_soak := $(PACKAGES_test)
PACKAGES_test-calendars := python3 python3-croniter
PACKAGES_spin := spin
PACKAGES_fuzz := clang libclang-rt-dev

PACKAGES_bench := libevent-dev libhiredis-dev redis-server gnuplot-nox python3
PACKAGES_bench-matrix := $(PACKAGES_bench)
PACKAGES_bench-smoke := $(PACKAGES_bench)

PACKAGES_python := python3-dev python3-pip python3-setuptools python3-wheel
PACKAGES_test-python := $(PACKAGES_python)
PACKAGES_test-python-install := $(PACKAGES_python) python3-venv git
PACKAGES_test-celery := $(PACKAGES_python) python3-celery rabbitmq-server
PACKAGES_bench-python := $(PACKAGES_python)
PACKAGES_bench-celery := $(PACKAGES_test-celery) python3-psutil

PACKAGES_deb := dpkg-dev
PACKAGES_dist := git
PACKAGES_packaging := $(PACKAGES_deb) $(PACKAGES_dist) g++ man-db systemd

PACKAGES_lint := $(PACKAGES_test) $(PACKAGES_python) libevent-dev libhiredis-dev \
	clang clang-format clang-tidy shellcheck flake8 mypy

ifneq ($(filter deps,$(MAKECMDGOALS)),)

# The other goals run in a second make, which sees the compiler and libraries just installed.
GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps after-deps $(GOALS)
deps:
	@tuning/install-packages.sh $(sort $(PACKAGES) $(foreach g,$(GOALS) $(FOR),$(PACKAGES_$g)))
$(GOALS): after-deps
	@:
after-deps: deps
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) $(GOALS)

else

# ---- Settings ----

VERSION := $(shell sed -n 's/^.define DUE_VERSION "\(.*\)"/\1/p' shm/include/duering.h)
SONAME := libduering.so.$(firstword $(subst ., ,$(VERSION)))

SANITIZE ?=
BUILD ?= build$(if $(SANITIZE),/sanitize)
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
Q := $(if $(V),,@)

# Link-time optimisation inlines the hot path across files. The objects hold machine code as well,
# which only gcc offers, so that tests link quickly.
LTO ?= $(if $(SANITIZE)$(findstring clang,$(shell $(CC) --version 2>&1)),,1)
LTO_COMPILE := $(if $(LTO),-flto -ffat-lto-objects)
LTO_LINK := $(if $(LTO),-flto -flto-partition=one)
NO_LTO_LINK := $(if $(LTO),-fno-lto)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-format-nonliteral -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
ARCH_FLAGS := $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>&1)),-mcx16)
ALL_CPPFLAGS = -D_GNU_SOURCE -I. -Ishm/include $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread -fPIC -fvisibility=hidden -fno-semantic-interposition \
	$(ARCH_FLAGS) $(WARNINGS) $(SANITIZE_FLAGS) $(CFLAGS)
ALL_LDFLAGS = -Wl,--as-needed -Wl,-z,relro,-z,now $(LDFLAGS)

pkg_config = $(shell pkg-config $1 2>/dev/null)
system_includes = $(patsubst -I%,-isystem %,$(call pkg_config,--cflags-only-I $1))

PROGRAM_MODULES := liburing json-c inih libisal numa libmicrohttpd libsystemd ncursesw
PROGRAM_CPPFLAGS := $(call system_includes,$(PROGRAM_MODULES))
PROGRAM_LIBS := $(call pkg_config,--libs $(PROGRAM_MODULES)) -lcsv -lm

# DPDK's ring is inline, so only its headers are used. They need SSE4.2.
DPDK_CPPFLAGS := $(call system_includes,libdpdk) -include rte_config.h $(if $(ARCH_FLAGS),-msse4.2) \
	$(if $(findstring thread,$(SANITIZE)),-DRTE_USE_C11_MEM_MODEL)

# ---- The library and the program ----

sources_under = $(sort $(shell find $1 -name '*.c' -not -path 'io/python/*' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

LIB_SOURCES := $(call sources_under,core shm)
PROGRAM_SOURCES := $(call sources_under,io tuning)
LIB_OBJECTS := $(call objects_of,$(LIB_SOURCES))
PROGRAM_OBJECTS := $(call objects_of,$(PROGRAM_SOURCES))

PROGRAM := $(BUILD)/duering
SHARED_LIB := $(BUILD)/libduering.so
STATIC_LIB := $(BUILD)/libduering.a

.PHONY: all clean install check-build-deps
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all
all: $(PROGRAM) $(SHARED_LIB) $(STATIC_LIB)

# $(call require,MODULES,HEADERS,ADVICE) fails with the names of those that are not installed.
define require
@missing=; \
for tool in $(firstword $(CC)) pkg-config; do command -v $$tool >/dev/null || missing="$$missing $$tool"; done; \
for module in $1; do pkg-config --exists $$module 2>/dev/null || missing="$$missing $$module"; done; \
for header in $2; do $(CC) -E -include $$header -xc /dev/null >/dev/null 2>&1 || missing="$$missing $$header"; done; \
[ -z "$$missing" ] || { echo "Missing:$$missing. On Debian, run: $3" >&2; exit 1; }
endef

check-build-deps:
	$(call require,libdpdk $(PROGRAM_MODULES),csv.h,make deps)

$(LIB_OBJECTS): OBJECT_FLAGS += $(LTO_COMPILE)
$(PROGRAM_OBJECTS): OBJECT_FLAGS += $(PROGRAM_CPPFLAGS)
$(BUILD)/obj/shm/segment/ring.o: OBJECT_FLAGS += $(DPDK_CPPFLAGS)

$(BUILD)/obj/%.o: %.c | check-build-deps
	@mkdir -p $(@D) && echo "  CC    $<"
	$Q$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(OBJECT_FLAGS) -MMD -MP -c $< -o $@

# $(call link,FLAGS,LIBRARIES) links the target from its objects and archives.
define link
@mkdir -p $(@D) && echo "  LINK  $@"
$Q$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $1 $(filter %.o,$^) $(filter %.a,$^) $2 -o $@
endef

$(PROGRAM): $(PROGRAM_OBJECTS) $(LIB_OBJECTS)
	$(call link,$(LTO_LINK),$(PROGRAM_LIBS))

SHARED_LDFLAGS := -shared -Wl,-soname,$(SONAME) $(if $(SANITIZE),,-Wl,--no-undefined)
$(SHARED_LIB).$(VERSION): $(LIB_OBJECTS)
	$(call link,$(LTO_LINK) $(SHARED_LDFLAGS))

$(SHARED_LIB): $(SHARED_LIB).$(VERSION)
	$Qln -sf $(<F) $(BUILD)/$(SONAME) && ln -sf $(SONAME) $@

# One object of plain machine code, whose inner names cannot clash with the user's.
$(STATIC_LIB): $(LIB_OBJECTS)
	@echo "  AR    $@"
	$Q$(CC) $(if $(LTO),$(ALL_CFLAGS) $(LTO_LINK) -flinker-output=nolto-rel) -r -nostdlib $^ \
		-o $(BUILD)/obj/duering.o
	$Q$(OBJCOPY) --wildcard --keep-global-symbol='due_*' $(BUILD)/obj/duering.o
	$Qrm -f $@ && $(AR) rcs $@ $(BUILD)/obj/duering.o

install: all
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(BINDIR)/duering"
	install -D -m 644 shm/include/duering.h "$(DESTDIR)$(INCLUDEDIR)/duering.h"
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 $(STATIC_LIB) $(SHARED_LIB).$(VERSION) "$(DESTDIR)$(LIBDIR)"
	ln -sf libduering.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libduering.so"
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' shm/duering.pc.in >"$(DESTDIR)$(LIBDIR)/pkgconfig/duering.pc"
	chmod 644 "$(DESTDIR)$(LIBDIR)/pkgconfig/duering.pc"

clean:
	rm -rf $(BUILD)

# A fragment may add prerequisites to test, lint and install.
include tests/suites.mk
-include $(filter-out tests/suites.mk,$(sort $(wildcard tests/*.mk)))
-include $(wildcard docs/examples/*.mk) bench/bench.mk io/python/python.mk tuning/packaging/packaging.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

endif
