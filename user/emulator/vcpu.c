// SPDX-License-Identifier: GPL-2.0-only
/* The emulated CPUs, and the log of their complaints. */
#include "vcpu.h"

#include <stdio.h>

struct vcpu vcpus[MAX_VCPUS];
struct qemu_plugin_scoreboard *boards;

void vcpu_complain(const struct vcpu *cpu, const char *format, ...)
{
	FILE *log = machine.log_path ? fopen(machine.log_path, "ae") : NULL;
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	fprintf(log ? log : stderr, "pt-emulator: CPU %u: %s\n", cpu->index, message);
	if (log)
		fclose(log);
}
