# SPDX-License-Identifier: GPL-2.0-only
# `make static` builds build/static/ptsnap, which needs no library.

STATIC := $(BUILD)/static

.PHONY: static

static:
	scripts/setup build static
	$(MAKE) $(STATIC)/ptsnap

$(STATIC)/libZydis.a: scripts/packaging/build-zydis
	$< $@

$(STATIC)/libelfutils_search.a: $(BUILD)/scripts/packaging/elfutils_search.o
	@mkdir -p $(@D)
	$(AR) rcs $@ $<

# The linker warns of the name services, which static.c confines. Its --no-warnings would hide
# undefined symbols too. The symbols stay, for the self-test.
$(STATIC)/ptsnap: $(BUILD)/user/cli/main.o $(BUILD)/scripts/packaging/static.o $(LIBRARY) \
		$(STATIC)/libZydis.a | $(STATIC)/libelfutils_search.a
	$(CC) $(PT_CFLAGS) $(LDFLAGS) -static-pie -Wl,--strip-debug,--wrap=dlopen -o $@ $^ \
		-Wl,--start-group $(filter-out -lZydis,$(LIBS)) -lbz2 -lstdc++ $| -Wl,--end-group
