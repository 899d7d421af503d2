// SPDX-License-Identifier: GPL-2.0-only
/* Calls the module's kfuncs with the wrong arguments and at the wrong moments; see misuse.c. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

extern int bpf_ptsnap_resume(struct bpf_map *events__map) __ksym;
extern int bpf_ptsnap_pause(struct bpf_map *events__map) __ksym;

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 4);
	__type(key, __u32);
	__type(value, __u64);
} numbers SEC(".maps");

int calls, paused, resumed;

static __always_inline int call_both(void *map)
{
	paused = bpf_ptsnap_pause(map);
	resumed = bpf_ptsnap_resume(map);
	calls++;
	return 0;
}

SEC("raw_tp")
int with_numbers(void *ctx)
{
	return call_both(&numbers);
}

SEC("raw_tp")
int with_events(void *ctx)
{
	return call_both(&events);
}

SEC("raw_tp")
int only_pause(void *ctx)
{
	return bpf_ptsnap_pause((void *)&events);
}

SEC("raw_tp/nmi_handler")
int in_nmi(void *ctx)
{
	return call_both(&events);
}

SEC("kprobe")
int in_function(void *ctx)
{
	return call_both(&events);
}
