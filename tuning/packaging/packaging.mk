# What an installation has beside the program and library, and `make dist`, `deb` and `uninstall`.

SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),/etc,$(PREFIX)/etc)
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/duering
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
TUNEDDIR ?= $(PREFIX)/lib/tuned
DEB_MAINTAINER ?= Local build <root@localhost>

TARBALL := $(BUILD)/duering-$(VERSION).tar.gz
DEB = $(BUILD)/duering_$(VERSION)_$(shell dpkg --print-architecture).deb
DOCUMENTS := $(wildcard README.md LICENSE docs/*.md) tuning/prometheus/alerts.yml
SETTINGS_FILES := tuning/packaging/default.conf tuning/tuned/tuned.variables

.PHONY: man install-host uninstall dist deb test-install test-hugepages

man: $(BUILD)/man/complete
$(BUILD)/man/complete: $(PROGRAM) shm/include/duering.h $(wildcard docs/man/*.scd) \
		tuning/packaging/build-man.sh
	@command -v scdoc >/dev/null || { echo "Missing: scdoc. On Debian, run: make deps" >&2; exit 1; }
	@echo "  MAN   $(@D)"
	$Qtuning/packaging/build-man.sh $(abspath $(PROGRAM)) $(@D) && touch $@

# With the rest, so that `sudo make install` leaves nothing of root's in the build folder.
all test-e2e: man

# $(call install_template,SOURCE,TARGET,SED_SCRIPT)
install_template = sed -e 's|@BINDIR@|$(BINDIR)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g; $3' $1 | \
	install -D -m 644 /dev/stdin "$(DESTDIR)$2"
AS_PRIMARY := /^\#standby /d
AS_STANDBY := s/^\#standby //; s/^Description=.*/& (standby)/

install: install-host
install-host: man
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(BUILD)/man/man1/*
	install -d "$(DESTDIR)$(MANDIR)/man3" "$(DESTDIR)$(SYSCONFDIR)/duering"
	for page in $(BUILD)/man/man3/*; do \
		if [ -L $$page ]; then cp -Pf $$page "$(DESTDIR)$(MANDIR)/man3"; \
		else install -m 644 $$page "$(DESTDIR)$(MANDIR)/man3"; fi || exit; done
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" $(DOCUMENTS)
	install -D -m 644 tuning/packaging/completion.bash "$(DESTDIR)$(COMPLETIONDIR)/duering"
	install -D -m 644 tuning/systemd/sysusers.conf "$(DESTDIR)$(SYSUSERSDIR)/duering.conf"
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" tuning/systemd/run-duering-hugepages.mount
	$(call install_template,tuning/systemd/duering@.service.in,$(UNITDIR)/duering@.service,$(AS_PRIMARY))
	$(call install_template,tuning/systemd/duering@.service.in,$(UNITDIR)/duering-standby@.service,$(AS_STANDBY))
	$(call install_template,tuning/tuned/tuned.conf.in,$(TUNEDDIR)/duering/tuned.conf)
	for file in $(SETTINGS_FILES); do \
		target="$(DESTDIR)$(SYSCONFDIR)/duering/$${file##*/}"; \
		[ -e "$$target" ] || install -m 644 $$file "$$target" || exit; done

# Builds nothing. Keeps settings that were edited, state directories and the daemon's user.
uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/duering" "$(DESTDIR)$(INCLUDEDIR)/duering.h" \
		"$(DESTDIR)$(LIBDIR)/libduering.a" "$(DESTDIR)$(LIBDIR)"/libduering.so* \
		"$(DESTDIR)$(LIBDIR)/pkgconfig/duering.pc" "$(DESTDIR)$(COMPLETIONDIR)/duering" \
		"$(DESTDIR)$(MANDIR)/man1/duering.1" "$(DESTDIR)$(MANDIR)"/man1/duering-*.1 \
		"$(DESTDIR)$(MANDIR)/man3/duering.3" "$(DESTDIR)$(MANDIR)"/man3/due_*.3 \
		"$(DESTDIR)$(UNITDIR)/duering@.service" "$(DESTDIR)$(UNITDIR)/duering-standby@.service" \
		"$(DESTDIR)$(UNITDIR)/run-duering-hugepages.mount" "$(DESTDIR)$(SYSUSERSDIR)/duering.conf" \
		"$(DESTDIR)$(TUNEDDIR)/duering/tuned.conf" \
		$(foreach f,$(notdir $(DOCUMENTS)),"$(DESTDIR)$(DOCDIR)/$f")
	for file in $(SETTINGS_FILES); do \
		target="$(DESTDIR)$(SYSCONFDIR)/duering/$${file##*/}"; \
		if cmp -s $$file "$$target"; then rm "$$target" || exit; fi; done
	for own in "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(TUNEDDIR)/duering" "$(DESTDIR)$(SYSCONFDIR)/duering"; do \
		[ ! -d "$$own" ] || rmdir --ignore-fail-on-non-empty "$$own" || exit; done

dist:
	@[ -e .git ] || { echo "make dist packs the last commit, and needs a git checkout." >&2; exit 1; }
	@git diff --quiet HEAD || echo "Uncommitted changes are left out." >&2
	@mkdir -p $(BUILD) && echo "  DIST  $(TARBALL)"
	$Qgit archive --prefix=duering-$(VERSION)/ -o $(TARBALL) HEAD

deb: all
	$Qrm -rf $(BUILD)/deb
	$Qumask 022 && $(MAKE) -s install DESTDIR=$(abspath $(BUILD))/deb PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)
	$Qtuning/packaging/build-deb.sh $(BUILD)/deb $(VERSION) '$(DEB_MAINTAINER)' $(DEB)

# These two need root, and so are no part of `make test`.
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

test-install: dist deb
	$Q$(AS_ROOT) tests/install/check-installs.sh $(TARBALL) $(DEB)

test-hugepages: $(PROGRAM)
	$Q$(AS_ROOT) tests/install/check-hugepages.sh $(PROGRAM)
