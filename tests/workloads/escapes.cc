// SPDX-License-Identifier: GPL-2.0-only
/* escapes (throw | longjmp): calls f() six times, and every second call leaves it that way. */
#include <csetjmp>
#include <cstring>

#include "dialogue.h"

static std::jmp_buf landing;
static bool throws;
static volatile int returns, escapes;

extern "C" TRACED int leave(int call)
{
	if (call % 2 == 0)
		return call;
	if (throws)
		throw call;
	std::longjmp(landing, 1);
}

extern "C" TRACED int f(int call)
{
	return leave(call) + 1;
}

extern "C" TRACED void outside(volatile int *counter)
{
	*counter = *counter + 1;
}

extern "C" TRACED void attempt(int call)
{
	if (setjmp(landing)) {
		outside(&escapes);
		return;
	}
	try {
		f(call);
		outside(&returns);
	} catch (int) {
		outside(&escapes);
	}
}

int main(int argc, char **argv)
{
	throws = argc > 1 && !std::strcmp(argv[1], "throw");
	for (int call = 0; call < 6; call++)
		attempt(call);
	printf("%d returns, %d escapes\n", returns, escapes);
	return 0;
}
