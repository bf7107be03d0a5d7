/* core_file.h: reads a core file, the kernel's or gcore's, as a snapshot. */
#pragma once

#include "node/target/snapshot.h"

#include <signal.h>

typedef struct {
    RkSnapshot *snapshot;
    GBytes *environment; /* As in /proc/PID/environ, after the arguments. Empty if lost. */
    siginfo_t signal;    /* What the first thread had just taken; si_signo is 0 if nothing. */
    char command[84];    /* The start of its command line, with spaces between the words. */
    const char *damage;  /* What is wrong with a core that can be read in part. Interned. */
} RkCore;

/** Tests whether the file at @path begins like a core file. */
bool rk_core_is_core_file(const char *path);

/** Fails with RK_ERROR_FORMAT if not even one thread's registers can be had. */
RkCore *rk_core_open(const char *path, GError **error);
void rk_core_free(RkCore *core);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCore, rk_core_free)
