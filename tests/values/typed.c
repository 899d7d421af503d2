// SPDX-License-Identifier: GPL-2.0-only
/* One call of each function, with values of every kind of type. vm/values.bats reads them. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define USED __attribute__((noinline))
#define KEEP(value) asm volatile("" : : "g"(value) : "memory")

enum state { IDLE, RUNNING = 5, BROKEN = -2 };

struct text {
	size_t len;
	const char *data;
};

typedef struct session {
	int id;
	unsigned int ready : 1, level : 5;
	int bias : 7;
	uint64_t wide : 41;
	enum state state : 4;
	bool is_open;
	char grade, name[8];
	int16_t grid[2][3];
	union {
		uint32_t word;
		struct {
			uint8_t low, high;
		};
	};
	double ratio;
	float share;
	struct text uri;
	struct session *next;
	char **words;
	void *cookie;
	struct secret *secret;
} session;

struct pair {
	int first;
	short second;
	long third;
};

struct mixed {
	double weight;
	int count;
};

struct large {
	long at[4];
};

struct secret *secret_new(void);
int serve(session *s, int fd, enum state state, bool again, char grade, unsigned int mask);
void many(long a, double x, long b, long c, long d, long e, long f, long g, short h);
long by_value(struct pair pair, struct mixed mixed, struct large large, int last);
struct large build(int seed, unsigned char step);
session *follow(session *s);

USED int serve(session *s, int fd, enum state state, bool again, char grade, unsigned int mask)
{
	KEEP(s);
	KEEP(state + again + grade + mask);
	return fd - 10;
}

USED void many(long a, double x, long b, long c, long d, long e, long f, long g, short h)
{
	KEEP(a + (long)x + b + c + d + e + f + g + h);
}

USED long by_value(struct pair pair, struct mixed mixed, struct large large, int last)
{
	KEEP(&large);
	return pair.first + pair.second + pair.third + (long)mixed.weight + mixed.count + last;
}

USED struct large build(int seed, unsigned char step)
{
	KEEP(seed);
	return (struct large){ { seed, seed + step } };
}

USED session *follow(session *s)
{
	KEEP(s);
	return s->next;
}

/* The compiler may drop the first, fix the second, and pass the third's field in place of it. */
static USED int cloned(int unused, int fixed, const session *s, int kept)
{
	KEEP(kept);
	return fixed * s->id + kept;
}

int main(int argc, char **argv)
{
	char *words[] = { strdup("get"), strdup("key:1"), calloc(1, 400), NULL };
	session last = { 8, .name = "eighteen", .state = BROKEN };
	session first = { 7,
			  1,
			  21,
			  -33,
			  0x1234567890,
			  RUNNING,
			  true,
			  'B',
			  "seven",
			  { { 1, 2, 3 }, { -4, 5, -6 } },
			  { 0x1234 },
			  0.25,
			  1.5F,
			  { 6, strdup("/index HTTP/1.1") },
			  &last,
			  words,
			  &last,
			  secret_new() };

	memset(words[2], 'x', 300);
	KEEP(serve(&first, 2 + argc, BROKEN, true, 'A', -argc));
	many(argc, 2.5, -2, 3, 4, 5, 6, -7, -8);
	KEEP(by_value((struct pair){ -argc, 2, -3 }, (struct mixed){ 4, 5 },
		      (struct large){ { 6, 7, 8, 9 } }, 10));
	KEEP(build(11 * argc, 200).at[1]);
	KEEP(follow(&first));
	KEEP(cloned(argc, 3, &first, 40 + argc));
	for (char **word = words; *word; word++)
		free(*word);
	free((char *)first.uri.data);
	return 0;
}
