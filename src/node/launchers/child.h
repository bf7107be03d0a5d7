/* child.h: the cluster's own commands, such as srun, squeue and ssh, as child processes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GPid pid; /* 0 once it has been seen to end. */
    int wait_status;
    int out, err; /* Files in memory with what it has printed. */
} RkChild;

/**
 * Starts @argv out of the terminal's reach, with @input on its stdin. It is not killed when we
 * end, so that the agents that it has started can clean up. Slurm's settings for the user's own
 * steps are left out of its environment.
 */
RkChild *rk_child_start(char **argv, const char *input, GError **error);

/** Waits for @child to end, until @deadline_us or a cancellation. Returns whether it has ended. */
bool rk_child_await(RkChild *child, int64_t deadline_us);

/** Returns what it has printed to @fd, which is its out or err. */
char *rk_child_read(int fd);

/** Returns why @child, which has ended, has failed: in its own words, if it gave any. */
char *rk_child_explain_failure(const RkChild *child);

/** Sends SIGTERM to a child that still runs. */
void rk_child_free(RkChild *child);

/** Returns the output of @argv, which must succeed within @patience_us. */
char *rk_child_run(char **argv, int64_t patience_us, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkChild, rk_child_free)
