/* SPDX-License-Identifier: GPL-2.0-only */
/* What is traced: a command, running processes, a cgroup or everything. */
#pragma once

#include "base/vec.h"
#include "marks.h"

typedef VEC(pid_t) pid_vec;

static inline void pid_vec_fini(pid_vec *pids)
{
	vec_fini(pids);
}

/* Exactly one of these is given. */
struct target_options {
	char *const *command;
	pid_vec pids;
	const char *cgroup;
	bool all;
};

struct target {
	enum scope scope;
	const char *command_name; /* or NULL */
	pid_vec roots; /* the command, or the processes named */
	VEC(int) root_fds; /* a pidfd for each */
	char *cgroup_path;
	int cgroup_fd;
	int births_fd; /* can be read when a cgroup is made beside that one; or -1 */
	int go_fd; /* a socket to the command, until it is started */
};

/* The user who ran sudo, else the current one. */
void invoking_user(uid_t *uid, gid_t *gid);

/*
 * Forks the command, which waits for target_start(). It keeps the signal state and limits that we
 * have now. With @divert_output its standard output goes to standard error. Reports its errors.
 */
int target_new(const struct target_options *options, bool divert_output, struct target **out);
/* A command that was never started exits; one that was runs on. */
void target_free(struct target *target);
DEFINE_AUTO(target_free)

/* Lets the command run, and returns once it has been executed. */
int target_start(struct target *target);
/* Moves to the cgroup now at its path, as a service's restart makes a new one. Says if it did. */
bool target_follow_cgroup(struct target *target);
/* Whether the command, or every process named, has exited. */
bool target_has_ended(const struct target *target);
/* Gives the wait status of a command that has ended. */
bool target_reap(struct target *target, int *status);

/* Lists the roots and their descendants; in the other scopes, every process. */
int target_processes(const struct target *target, pid_vec *pids);
/*
 * Calls @visit once for each thread of those processes, and goes on while new ones appear. A thread
 * that has gone may give -ESRCH; any other error ends the walk.
 */
int target_each_thread(const struct target *target, int (*visit)(void *context, pid_t tid),
		       void *context);

typedef int process_lister(const void *source, pid_vec *pids);

/* The same for the processes that @list adds. */
int threads_visit(process_lister *list, const void *source, int (*visit)(void *context, pid_t tid),
		  void *context);
