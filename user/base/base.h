/* SPDX-License-Identifier: GPL-2.0-only */
/* Integer names, scope-based clean-up and the few macros that every layer uses. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define CACHE_LINE 64

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* `AUTO(ring_free) struct ring *ring` calls ring_free(ring) as its scope ends, unless NULL. */
#define AUTO(destructor) __attribute__((cleanup(destructor##_auto)))
#define DEFINE_AUTO(destructor)                                                            \
	static inline __attribute__((unused)) void destructor##_auto(const void *variable) \
	{                                                                                  \
		void *object;                                                              \
                                                                                           \
		memcpy(&object, variable, sizeof(object));                                 \
		if (object)                                                                \
			destructor(object);                                                \
	}

/* `SCOPED(rules_fini) struct rules rules = { 0 }` calls rules_fini(&rules) as its scope ends. */
#define SCOPED(finalizer) __attribute__((cleanup(finalizer)))

/* Moves a pointer or a descriptor out of a variable that would otherwise be cleaned up. */
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})
#define TAKE_FD(fd)                \
	({                         \
		int taken_ = (fd); \
		(fd) = -1;         \
		taken_;            \
	})

DEFINE_AUTO(free)

/* For `AUTO(close) int fd`. */
static inline void close_auto(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Of x86. */
#define PAGE_BYTES 4096

/* On x86-64 and arm64 alike, the kernel has the upper half of the address space. */
#define KERNEL_START (1ULL << 63)

static inline bool is_kernel_vaddr(u64 vaddr)
{
	return vaddr >= KERNEL_START;
}

/* 0 stands for no address at all. */
static inline bool is_user_vaddr(u64 vaddr)
{
	return vaddr && !is_kernel_vaddr(vaddr);
}
