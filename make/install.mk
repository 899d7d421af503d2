# SPDX-License-Identifier: GPL-2.0-only
# `make install` and `make uninstall` (PREFIX, DESTDIR), and `make deb`, which fills build/deb/.

PREFIX ?= /usr/local
INSTALL_TO = $(DESTDIR)$(PREFIX)
SHARE = $(INSTALL_TO)/share
UNITS = $(INSTALL_TO)/lib/systemd/system

MODULE_FILES := kernel/Kbuild $(filter-out %.mod.c,$(wildcard kernel/*.[ch]))
# The lab builds the emulator and the module for the QEMU and the kernels that it fetches.
LAB_FILES = scripts/ptsnap-lab $(MODULE_FILES) $(shell find scripts/lab user/emulator -type f)

.PHONY: install install-ptsnap install-lab install-dkms uninstall deb

install: install-ptsnap install-lab

install-ptsnap: all
	install -D -t '$(INSTALL_TO)/bin' $(BUILD)/ptsnap
	scripts/packaging/write-manual $(BUILD)/ptsnap $(VERSION) '$(SHARE)/man/man1'
	install -D -m644 scripts/packaging/completion.bash '$(SHARE)/bash-completion/completions/ptsnap'
	install -D -m644 -t '$(SHARE)/doc/ptsnap' README.md CHANGELOG.md
	install -D -m644 -t '$(SHARE)/doc/ptsnap/docs' docs/*
	install -D -m644 -t '$(SHARE)/doc/ptsnap/examples' scripts/examples/*.pts
	install -d '$(UNITS)'
	sed 's|@BINDIR@|$(PREFIX)/bin|' scripts/packaging/ptsnap@.service >'$(UNITS)/ptsnap@.service'

install-lab:
	install -d '$(INSTALL_TO)/bin' '$(SHARE)/bash-completion/completions'
	@for file in $(LAB_FILES); do \
		install -D -m$$(test -x $$file && echo 755 || echo 644) $$file \
			'$(SHARE)/ptsnap/'$$file || exit; \
	done
	ln -sf ../share/ptsnap/scripts/ptsnap-lab '$(INSTALL_TO)/bin/ptsnap-lab'
	ln -sf ptsnap '$(SHARE)/bash-completion/completions/ptsnap-lab'
	scripts/packaging/write-manual scripts/ptsnap-lab $(VERSION) '$(SHARE)/man/man1'

# DKMS looks only in /usr/src. Then: dkms install ptsnap/VERSION
install-dkms:
	install -D -m644 -t '$(DESTDIR)/usr/src/ptsnap-$(VERSION)' $(MODULE_FILES)
	install -t '$(DESTDIR)/usr/src/ptsnap-$(VERSION)' kernel/with-btf
	sed 's/@VERSION@/$(VERSION)/' kernel/dkms.conf >'$(DESTDIR)/usr/src/ptsnap-$(VERSION)/dkms.conf'

uninstall:
	rm -rf '$(SHARE)/ptsnap' '$(SHARE)/doc/ptsnap'
	rm -f $(foreach name,ptsnap ptsnap-lab,'$(INSTALL_TO)/bin/$(name)' \
		'$(SHARE)/bash-completion/completions/$(name)')
	rm -f '$(UNITS)/ptsnap@.service' '$(SHARE)/man/man1/ptsnap.1' '$(SHARE)/man/man1/'ptsnap-*.1

deb:
	scripts/setup build deb
	scripts/packaging/build-debs $(VERSION) $(BUILD)/deb
