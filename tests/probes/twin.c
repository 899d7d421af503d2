// SPDX-License-Identifier: GPL-2.0-only
/* A second static function with the name of one in shapes.c. */
#include "../workloads/dialogue.h"

TRACED static int twin(int n)
{
	return n + 100;
}

int call_twin(int n)
{
	return twin(n) + 1;
}
