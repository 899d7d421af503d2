/* SPDX-License-Identifier: GPL-2.0-only */
/* How the recorder and the BPF programs talk while recording: marks, requests and shared state. */
#pragma once

#include "buckets.h"
#include "rules.h"

/* How a tracer is switched on and off. The first three are PT's, and the last is the sampler's. */
enum gate { GATE_KFUNC, GATE_AUX_ACTION, GATE_ALWAYS, GATE_TIMER };
enum scope { SCOPE_PROCESSES, SCOPE_CGROUP, SCOPE_ALL };

/* Fixed before the programs load, so that the verifier drops the code that is not needed. */
struct settings {
	__u32 gate, scope;
	__u32 recorder_pid;
	__u32 only_root_pid; /* if the target is one process and its descendants, else 0 */
	__u32 period_ns; /* between the timer's ticks */
	__u8 in_pid_namespace; /* the recorder is, and all ids are those that it knows */
	__u8 samples_kernel;
	__u8 looks_back, has_go;
	__u8 sees_wakers;
	__u32 cpus_len; /* of possible CPUs */
	__u8 holds; /* a thread may wait at the end of a window, while its code is read */
	__u8 may_miss_returns; /* some window's rule has leaves_indirectly */
	__u8 freezes; /* a look-back's trigger stops the trace until the recorder has copied it */
	__u8 manual_windows; /* a bit for each window that `ptsnap mark open` opens */
	__u8 signal_hooks_len;
	__u32 signal_hooks[MAX_SIGNAL_HOOKS];
	char resume_token[32], pause_token[32]; /* what the aux-action gate prints */
};

enum phase {
	PHASE_WAITING, /* for the recorder to attach everything */
	PHASE_BEFORE_EXEC, /* for the command to replace the recorder's forked copy */
	PHASE_RECORDING,
	PHASE_STOPPED,
};

#define HOLDS 64
#define PROBED_RANGES 64

/* For the processes whose ids are the same modulo HOLDS. */
struct hold {
	__u32 ticket; /* of the thread that waits, or 0. The recorder clears it, to let it go on. */
	/* The last process that was found to generate no code, and how many mappings it had. */
	__u32 plain_pid, plain_mappings;
	__u32 mappings; /* of the one that waits */
};

/* How far a process has come in replacing its code with a copy. */
enum copying { COPYING_NOT, COPYING_BEGUN, COPYING_STOPPED };

/* What wakes the recorder at once. */
struct bell {
	__u32 pid, tid; /* of a process that was stopped as it copied its code; or zeros */
};

#define CPU_SLOTS 256

/* Whole cache lines, for the CPUs whose numbers are the same modulo CPU_SLOTS. */
struct cpu_counts {
	__u64 hits, opened, discarded;
	__u64 nested; /* hits that opened no window, as one was open */
	__u64 stray_closes; /* hits of a closing probe on a thread without its window */
	__u64 stray_joins; /* hits of a joining probe, with the key of no open request */
	__u64 guessed_hits; /* of hooks with HOOK_GUESSED */
	__u64 cost_ns; /* of all probes but the guessed, which do not stay */
	__u64 guess_cost_ns, action_cost_ns; /* the second is part of cost_ns */
	__u64 runs_target; /* a bit for each of those CPUs; see cpus_sync_target() */
} __attribute__((aligned(64)));

#define THREAD_SLOTS 256

/* For the threads whose ids are the same modulo THREAD_SLOTS. */
struct thread_cost {
	__u64 cost_ns;
} __attribute__((aligned(64)));

/* CPUs whose numbers are the same modulo this count durations together. */
#define HISTOGRAM_SHARDS 8

/* Which durations the recorder may want of a window that is ranked. */
struct bar {
	__u64 floor_ns;
	__u64 typical_from_ns, typical_to_ns;
	__u64 clearings; /* since it was last set */
} __attribute__((aligned(64)));

/* For the recorder. */
#define SHARED_SUM(shared, count)                         \
	({                                                \
		__u64 sum_ = 0;                           \
		for (int i_ = 0; i_ < CPU_SLOTS; i_++)    \
			sum_ += (shared)->cpus[i_].count; \
		sum_;                                     \
	})

struct shared {
	__u32 phase;
	__u32 manual_open; /* the manual windows are open */
	__u32 manual_round; /* how often they have been opened */
	__u32 looking_back; /* a look-back window is open, or its trace is not yet copied */
	__u32 frozen;
	__u32 closing; /* no more windows may open */
	__u32 resting; /* a bit for each window that may not open, as its probes rest */
	__u32 locals_round; /* a thread's variables are 0 if its own locals_round differs */
	__u32 price_ns[PRICES];
	__u32 run_max_ns; /* a program that takes longer was interrupted */
	__u64 pid_namespace, pid_level; /* the recorder's namespace: its address and depth */
	__u64 hotplugs; /* changes whenever a CPU comes or goes */
	/* Every probe reads the fields above, so those that change lie on other cache lines. */
	struct cpu_counts cpus[CPU_SLOTS];
	struct thread_cost threads[THREAD_SLOTS];
	__u64 open_windows, lost;
	__u64 given_up; /* windows that ended BY_GIVING_UP, which count as lost too */
	__u64 made_up_threads;
	__u64 open_requests, open_calls; /* both are among the open windows */
	__u64 was_crowded; /* there have been CROWDED_REQUESTS */
	__u64 lost_calls; /* of requests: their thread was inside too many others */
	__u64 superseded; /* requests whose key was opened again; they are given up */
	__u64 waiters; /* threads and goroutines that have a window, and are asleep */
	__u64 waits_since_ns; /* when there last were none */
	__u64 last_wait_ns; /* when the latest began */
	__u64 rouse_ns; /* since when other CPUs have needed their timers started, or 0 */
	__u64 lost_sightings, last_loss_ns;
	__u64 lost_stacks; /* that found their ring full */
	__u64 first_hold_ns, hold_tickets, hold_spins;
	struct hold holds[HOLDS];
	/* Where libraries that have probes lie, in any process. */
	__u64 probed_ranges_len;
	struct probed_range {
		__u64 start, end;
	} probed_ranges[PROBED_RANGES];
	__u64 matched[MAX_WINDOWS], kept[MAX_WINDOWS];
	struct bar bars[MAX_SCRIPT_WINDOWS];
	struct histogram durations[MAX_SCRIPT_WINDOWS][HISTOGRAM_SHARDS];
};

enum mark_type {
	MARK_OPEN,
	MARK_CLOSE,
	MARK_SWITCH, /* `tid` leaves the CPU */
	MARK_SYNC, /* only says which thread is traced from now on */
	MARK_MOVE, /* the windows whose bits are in `window` pass from `tid` to `new_tid` */
	MARK_STALL, /* the gate did not open */
	/* These two end no stretch. They have the long form, as far as `args`. */
	MARK_ENTER, /* a watched call begins in `window` */
	MARK_LEAVE, /* calls up to `frame` end; in the kernel, the innermost one of `vaddr` */
};

#define MARK_KEEP 1
#define MARK_DAMAGED 2 /* some of the window's marks were lost */
#define MARK_PREEMPTED 4
#define MARK_LATE 8 /* the window ended before this mark, as its duration says */
#define MARK_UNPAUSED 16 /* the gate was busy, so the stretches on both sides have run together */
#define MARK_LOST_SAMPLE 32 /* the stretch that ends here lacks a sample */
#define MARK_AMBIGUOUS 64 /* the window matched under only one reading of a value */
#define MARK_AT_CALLER 128 /* the return was seen at the return address */

/* Up to BY_DETACH, these are the values of enum window_end. */
enum mark_end {
	BY_RETURN,
	BY_PROBE,
	BY_UNWINDING,
	BY_TIMEOUT,
	BY_EXIT,
	BY_DETACH,
	BY_DEADLINE, /* leaves windows open until they are due */
	BY_GIVING_UP, /* the window is lost. The recorder ends only overdue ones in this way */
};

/* A mark ends its CPU's stretch of trace, and starts one for traced_tid unless that is 0. */
struct mark {
	__u8 type, window, flags, end;
	__u32 pid, tid;
	__u32 traced_tid;
	union {
		__s32 syscall; /* of MARK_SWITCH */
		__u32 serial; /* the same in a window's MARK_OPEN and MARK_CLOSE */
		__u32 new_tid;
	};
	__u32 stacks_end; /* the low bits of how far the CPU's ring of stacks has been written */
	union {
		__u32 hook; /* of MARK_OPEN */
		__u32 ticket; /* of a MARK_CLOSE whose thread waits; see struct hold */
		__u64 sighting_ns; /* of MARK_SWITCH and MARK_MOVE: the time of their sighting */
	};
};

#define NO_HOOK 0xffffffff
/* The windows of a parked goroutine or fiber wait in a made-up thread, whose id has this bit. */
#define MADE_UP_TID 0x80000000
/* That of a request has this one too. */
#define REQUEST_TID 0x40000000

/* MARK_OPEN, and MARK_CLOSE of a window that is kept. It ends after the window's last note. */
struct long_mark {
	struct mark head;
	__u64 vaddr;
	union {
		__u64 retval;
		__u64 goroutine_id; /* of MARK_MOVE, and its last field */
		__u32 opener_tid; /* of the MARK_OPEN of a request */
		__u32 request_tid; /* of the MARK_OPEN of a call of a request */
	};
	union {
		__u64 duration_ns; /* of MARK_CLOSE */
		__u64 frame; /* as in struct slot */
	};
	__u32 site_kind; /* of the uprobe at vaddr, and its distance */
	__s32 distance;
	union {
		__u64 args[MAX_ARGS];
		__u64 matches; /* of the MARK_CLOSE of a ranked window: it passed `keep` */
	};
	__u64 callers[MAX_CALLERS]; /* in user space, only the word on top of the stack */
	char comm[16];
	__u64 notes[MAX_NOTES * sizeof(struct mark_text) / 8];
};

/*
 * The arguments of the request program. It ends those of `windows` that thread `tid` has open, if
 * the thread is on this CPU or on none, and then sets the gate as the current thread needs it.
 */
struct request {
	__u64 tid, windows, end;
	__u64 rouses; /* instead, it starts sampling that thread for the windows that wait */
};

#define OFF_CPU 0xffffffff

/* One window of one thread. */
struct slot {
	__u64 args[MAX_ARGS];
	__u64 start_ns;
	__u64 frame; /* the stack pointer at entry; in Go, minus the top of the stack */
	__u64 return_vaddr;
	__u64 goroutine;
	__u32 manual_round;
	__u32 serial; /* counts its openings */
	__u32 is_ambiguous; /* a predicate gave MATCH_AMBIGUOUS */
	__u32 return_is_probed; /* so the call cannot return unseen */
	__u32 request_tid; /* of a call of a request */
	__u32 ends_request;
	__u32 judging;
};

/* What a made-up thread stands for: a goroutine or a fiber, or the key of a request. */
struct strand {
	__u32 pid, window;
	__u64 value;
};

/* What a probe saw, and the machine that computes with it. */
struct hit {
	__u64 regs; /* the address of the registers, or 0 */
	__u64 ax, sp; /* at the place that the hook is about */
	__u64 record; /* the address of a tracepoint's record */
	__u64 saved_args; /* at a close, the address of the opening's arguments */
	__u64 duration_ns;
	__u32 pid, tid;
	__u32 hook;
	__u16 pc, depth;
	__u8 has_retval; /* at a close: `ax` is the result of the call */
	__u8 is_ambiguous; /* the hook's predicate gave MATCH_AMBIGUOUS */
	__u8 may_wait; /* it comes from a uprobe */
	__u8 site_kind;
	__u32 ticket; /* with which it is to wait, or 0 */
	__s32 distance; /* of its site */
	__u32 start_ns; /* the low bits of when it was first timed, or 0 */
	__u64 top, stack[MAX_STACK];
};

struct thread {
	__u32 pid, tid;
	__u32 open, damaged; /* a bit for each window */
	__u64 busy; /* a program is changing its windows, and owns `mark` and `ending` */
	__u32 cpu; /* while it has a window open; or OFF_CPU */
	__u32 overdue; /* a bit for each open window that is no longer traced; see awaits_end */
	__u64 is_waiter; /* it counts in shared.waiters */
	struct strand strand; /* of a made-up thread */
	__u64 locals_round, locals[MAX_LOCALS];
	struct slot slots[MAX_WINDOWS];
	struct long_mark mark;
	struct hit ending; /* for windows that end without a probe, as BPF has too little stack */
};
