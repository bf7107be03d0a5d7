/* core_writer.h: writes a core file of a stopped process, as the kernel would. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct {
    pid_t pid;
    const GArray *tids;      /* pid_t: the threads that the caller holds in a ptrace stop. */
    pid_t first_tid;         /* The one that a debugger is to show, or 0. */
    const siginfo_t *signal; /* What that thread died of, or NULL. */
    /** Called now and then, so that a large core can be told from a dead writer. */
    void (*progress)(void *data);
    void *data;
} RkCoreSource;

/** Writes a sparse file that only the user can read. @path appears only once it is complete. */
bool rk_core_write(const RkCoreSource *source, const char *path, GError **error);
