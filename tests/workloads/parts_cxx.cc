// SPDX-License-Identifier: GPL-2.0-only
// As parts.c, in C++: one part runs in a callback, and one in a destructor during a throw.
#include <algorithm>
#include <chrono>
#include <functional>
#include <map>

#include "dialogue.h"

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds part_time(300);

TRACED void index_words()
{
	std::map<long, long> words;
	std::function<void(long)> add = [&words](long word) { words[word * 7919 % 4093]++; };

	for (auto end = Clock::now() + part_time; Clock::now() < end;)
		for (long word = 0; word < 1000; word++)
			add(word);
}

struct Guard {
	~Guard()
	{
		index_words();
	}
};

TRACED void fail()
{
	throw 1;
}

TRACED void clean_up()
{
	try {
		Guard guard;

		fail();
	} catch (int) {
		return;
	}
}

TRACED void build()
{
	index_words();
	asm volatile("");
}

static long time_of(void (*part)())
{
	auto start = Clock::now();

	part();
	return std::chrono::nanoseconds(Clock::now() - start).count();
}

TRACED void request(long *ns)
{
	ns[0] = time_of(build);
	ns[1] = time_of(clean_up);
}

int main()
{
	long ns[2];

	request(ns);
	printf("{\"build\": %ld, \"clean_up\": %ld}\n", ns[0], ns[1]);
}
