// SPDX-License-Identifier: GPL-2.0-only
/* Calls functions with C++ and Rust names, each a different number of times. */
#include "../workloads/dialogue.h"

namespace app
{
struct Server {
	TRACED int handle(int n)
	{
		return n;
	}

	TRACED int handle(const char *text, int n)
	{
		return text[n];
	}
};

template <typename T> TRACED T twice(T value)
{
	return value + value;
}
} // namespace app

/* Its name holds quotes, as that of a Rust function with an extern "C" type does. */
TRACED unsigned long long operator""_km(unsigned long long length)
{
	return length * 1000;
}

/* As rustc mangles app::parse by default, and mycrate::foo::bar in its v0 scheme. */
int rust_legacy() asm("_ZN3app5parse17h0123456789abcdefE");
int rust_v0() asm("_RNvNtCs1234_7mycrate3foo3bar");

TRACED int rust_legacy()
{
	return 1;
}

TRACED int rust_v0()
{
	return 2;
}

int main()
{
	app::Server server;

	server.handle(1);
	for (int i = 0; i < 2; i++)
		server.handle("text", i);
	for (int i = 0; i < 3; i++) {
		app::twice(i);
		app::twice(1L * i);
	}
	for (int i = 0; i < 4; i++)
		rust_legacy();
	for (int i = 0; i < 5; i++)
		rust_v0();
}
