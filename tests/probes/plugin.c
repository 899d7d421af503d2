// SPDX-License-Identifier: GPL-2.0-only
/* A library that `shapes` loads with dlopen(). */

int plugin_run(int n)
{
	return 2 * n;
}
