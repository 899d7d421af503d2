# SPDX-License-Identifier: GPL-2.0-only
# ptsnap-lab runs this in its own Debian root, against the header of the QEMU that loads the plugin.

CC := gcc
CFLAGS := -std=gnu11 -O2 -g -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wmissing-prototypes \
	-Wno-unused-parameter -Werror

all: pt-emulator.so bin/pt-emulator

pt-emulator.so: $(filter-out tool.c,$(wildcard *.c))
	$(CC) $(CFLAGS) -flto -shared -fPIC -fvisibility=hidden -o $@ $^ \
		$(shell pkgconf --cflags --libs glib-2.0)

# Static, because the guest runs it among the host's libraries.
bin/pt-emulator: tool.c
	mkdir -p bin
	$(CC) $(CFLAGS) -static -o $@ $<
