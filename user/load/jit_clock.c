// SPDX-License-Identifier: GPL-2.0-only
/* Finds the offset at which the times in a jitdump file fall on the calls that read them. */
#include "load/jit_clock.h"

#include "base/sort.h"
#include "pt/clock.h"

/* The clocks start some seconds apart, and NTP bends one by at most 500 parts in a million. */
#define BOOT_SLACK_NS 5000000000
#define DRIFT_DIVISOR 2000
#define JITTER_NS 500

/* A trial scores this many times, unless it falls so far behind its best that it is given up. */
#define TRIAL_TIMES 64
#define GIVE_UP_BITS 6
#define TRIALS_PER_ROUND 400000
#define LEAST_RADIUS_NS 10000000
/* By chance a time scores 1 bit on average, so with this taken off a wrong trial sinks. */
#define CHANCE_BITS 2
#define CLOSE_BITS 4
#define MOST_BITS 16
#define MARGIN_BITS 10

/* A walk along the times, which follows the drift of the clocks. */
struct walk {
	const time_vec *calls;
	s64 offset_ns;
	u64 matched_ns; /* the last time that was close to a call */
	size_t call; /* the nearest to the last time */
};

struct search {
	const time_vec *times, *calls;
	u64 trials;
	int score; /* the rest are of the best trial */
	size_t time, call;
};

static int scan_span(const struct trace *trace, const struct trace_span *span, u64 vaddr, u64 size,
		     time_vec *calls)
{
	struct packet_context context = { 0 };
	struct pt_clock clock = { 0 };
	struct packet packet;
	u64 ip = 0;

	for (size_t at = pt_find_psb(span->bytes, span->size); at < span->size;) {
		if (packet_read(&context, span->bytes + at, span->size - at, &packet) <= 0) {
			at++;
			at += pt_find_psb(span->bytes + at, span->size - at);
			continue;
		}
		at += packet.size;
		if (packet.type == PT_PSB || packet.type == PT_OVF)
			ip = 0;
		else if (packet.type > PT_FUP)
			clock_update(&clock, &trace->pt, &packet);
		else if (packet.type >= PT_TIP && packet_ip(&packet, &ip) &&
			 packet.type == PT_TIP && ip - vaddr < size && clock.base_ns &&
			 vec_push(calls, clock_ns(&clock)))
			return -ENOMEM;
	}
	trace_release(trace, span->size);
	return 0;
}

int jit_clock_find_calls(const struct trace *trace, u64 vaddr, u64 size, time_vec *calls)
{
	vec_for_each(stream, &trace->streams)
		vec_for_each(span, &stream->spans)
			if (scan_span(trace, span, vaddr, size, calls))
				return -ENOMEM;
	if (calls->len)
		qsort(calls->at, calls->len, sizeof(*calls->at), compare_u64);
	return 0;
}

u64 jit_clock_slack_ns(u64 uptime_ns)
{
	return BOOT_SLACK_NS + uptime_ns / DRIFT_DIVISOR;
}

static size_t count_before(const time_vec *times, u64 time_ns)
{
	return vec_partition(times, time, *time < time_ns);
}

static int log2_of(u64 value)
{
	return 63 - __builtin_clzll(value | 1);
}

static struct walk walk_from(const struct search *search, size_t time, size_t call)
{
	return (struct walk){ search->calls, search->calls->at[call] - search->times->at[time],
			      search->times->at[time], call };
}

/*
 * Scores how close @time_ns comes to a call, in bits: 1 for half of the way that it could be off
 * between its two neighbours, 2 for a quarter. So it takes more where calls are dense.
 */
static int walk_to(struct walk *walk, u64 time_ns)
{
	u64 at_ns = time_ns + walk->offset_ns;
	size_t next = count_before(walk->calls, at_ns), last = walk->call;

	if (!next || next == walk->calls->len)
		return 0;

	u64 after_ns = at_ns - walk->calls->at[next - 1], before_ns = walk->calls->at[next] - at_ns;
	u64 error_ns = MIN(after_ns, before_ns);
	int bits = log2_of((after_ns + before_ns) / 2 / (error_ns + JITTER_NS));

	walk->call = next - (after_ns < before_ns);
	if (walk->call == last)
		return 0;
	if (bits >= CLOSE_BITS) {
		u64 elapsed_ns = MAX(time_ns, walk->matched_ns) - MIN(time_ns, walk->matched_ns);
		u64 step_ns = MIN(error_ns, elapsed_ns / DRIFT_DIVISOR);

		walk->offset_ns += after_ns < before_ns ? -step_ns : step_ns;
		walk->matched_ns = time_ns;
	}
	return MIN(bits, MOST_BITS);
}

/* Tries the idea that @time was read by @call. */
static void try_pair(struct search *search, size_t time, size_t call)
{
	size_t end = MIN(time + 1 + TRIAL_TIMES, search->times->len);
	struct walk walk = walk_from(search, time, call);
	int score = 0, best = 0;

	for (size_t i = time + 1; i < end && score > best / 2 - GIVE_UP_BITS; i++) {
		score += walk_to(&walk, search->times->at[i]) - CHANCE_BITS;
		best = MAX(best, score);
	}
	search->trials++;
	if (best > search->score) {
		search->score = best;
		search->time = time;
		search->call = call;
	}
}

/* The calls within @radius_ns of @time_ns are those from *@first up to the result. */
static size_t calls_near(const time_vec *calls, u64 time_ns, u64 radius_ns, size_t *first)
{
	*first = count_before(calls, time_ns - MIN(radius_ns, time_ns));
	return count_before(calls, time_ns + MIN(radius_ns, UINT64_MAX - time_ns));
}

/* Tries offsets up to @radius_ns, from as many of the times as the trials allow. */
static void search_within(struct search *search, u64 radius_ns)
{
	size_t first, pairs = 0;

	vec_for_each(time, search->times) {
		size_t end = calls_near(search->calls, *time, radius_ns, &first);

		pairs += end - first;
	}
	for (size_t stride = pairs / TRIALS_PER_ROUND + 1, time = stride / 2;
	     time < search->times->len; time += stride) {
		size_t end = calls_near(search->calls, search->times->at[time], radius_ns, &first);

		for (size_t call = first; call < end; call++)
			try_pair(search, time, call);
	}
}

static void move_time(struct walk *walk, u64 *time_ns)
{
	walk_to(walk, *time_ns);
	*time_ns = MAX((s64)(*time_ns + walk->offset_ns), 1);
}

bool jit_clock_align(time_vec *times, const time_vec *calls, u64 slack_ns)
{
	struct search search = { times, calls };

	for (u64 radius_ns = slack_ns; radius_ns >= LEAST_RADIUS_NS; radius_ns /= 16)
		search_within(&search, radius_ns);
	/* Among N wrong trials, the best scores about log2(N). */
	if (search.score < log2_of(search.trials) + MARGIN_BITS)
		return false;

	struct walk forth = walk_from(&search, search.time, search.call), back = forth;
	for (size_t i = search.time; i < times->len; i++)
		move_time(&forth, &times->at[i]);
	for (size_t i = search.time; i--;)
		move_time(&back, &times->at[i]);
	return true;
}
