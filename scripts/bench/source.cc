// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the compiler of the benchmark compiles: templates, instantiated and optimised COUNT times.
 */
#ifndef COUNT
#define COUNT 1
#endif

template <typename T, int N> struct heap {
	T items[N + 8];
	int len = 0;

	void push(T item)
	{
		int at = len++;

		for (; at && items[(at - 1) / 2] < item; at = (at - 1) / 2)
			items[at] = items[(at - 1) / 2];
		items[at] = item;
	}
};

template <int N> __attribute__((noinline)) long largest(const long *numbers)
{
	heap<long, N> all;

	for (int i = 0; i < N + 8; i++)
		all.push(numbers[i] * N % 1009);
	if constexpr (N > 1)
		return all.items[0] + largest<N - 1>(numbers);
	return all.items[0];
}

template long largest<COUNT>(const long *numbers);
