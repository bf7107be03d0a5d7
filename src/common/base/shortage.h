/* shortage.h: what a process of Rankle's does when the system refuses it memory, a descriptor, a
 * thread or a child. It ends at once and says why, since a library that goes on without them takes
 * good input for bad. faces/cli/shortage_hooks.c notices the refusals. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RK_SHORTAGE_NONE,
    RK_SHORTAGE_MEMORY,
    RK_SHORTAGE_FILES,
    RK_SHORTAGE_PROCESSES,
} RkShortage;

/** Such as "ran out of memory, with a limit of 300 MiB (ulimit -v); raise that limit". */
typedef struct {
    char text[256];
} RkShortageText;

/** Names the limit that the calling process has. It allocates nothing. */
RkShortageText rk_shortage_describe(RkShortage shortage);

/** Tests whether `ulimit -v` or `ulimit -d` is set. */
bool rk_is_memory_limited(void);

/** Runs in any thread, with any lock held, so it must not allocate. It need not return. */
typedef void (*RkLastResort)(RkShortage shortage, void *data);

/** Has rk_shortage_end() call @last_resort, unless NULL, in this process but not in its forks. */
void rk_shortage_set_last_resort(RkLastResort last_resort, void *data);

/** Sets the status with which rk_shortage_end() exits. It is 2 at first. */
void rk_shortage_set_status(int status);

/** Calls the last resort. If that returns, it prints the shortage and exits. */
G_GNUC_NORETURN void rk_shortage_end(RkShortage shortage);

/** Prints "rankle: ", the shortage and a line's end on stderr. It allocates nothing. */
void rk_shortage_print(RkShortage shortage);

/**
 * From now on, a refusal of this kind in the calling thread goes to the caller, which can do
 * without or says why it cannot. It replaces the kind that was tolerated before, and returns that.
 */
RkShortage rk_shortage_tolerate(RkShortage shortage);

/** Calls rk_shortage_end(), unless this thread tolerates @shortage. */
void rk_shortage_notice(RkShortage shortage);

/** Returns zeroed memory, or NULL if it is refused. The hooks would not let g_try_malloc0() fail.
 */
void *rk_try_alloc(size_t size);

/**
 * These map a file, which @path names. If there is no room for it, *@error says so; without @error
 * nobody would be told, so the process ends.
 */
GMappedFile *rk_map_file(const char *path, GError **error);
GMappedFile *rk_map_fd(int fd, const char *path, bool is_writable, GError **error);

/** Returns how many processes the OOM killer has ended on this host, or -1. */
int64_t rk_count_oom_kills(void);

/**
 * Asks the OOM killer to take this process, and its later children, before any rank; or takes that
 * back. A cgroup's limit refuses no allocation, and else the largest process would be killed.
 */
void rk_offer_to_oom_killer(bool is_offered);

/**
 * Returns words such as "was killed as its host ran out of memory; ..." for a child of Rankle's
 * that has had SIGKILL; or NULL if the count is still @earlier_oom_kills.
 */
const char *rk_shortage_explain_kill(int64_t earlier_oom_kills);
