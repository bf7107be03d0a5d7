/* file_prober.h: a child process that touches files for us, so that only it hangs if they do.
 *
 * A thread would not do: one that waits for a dead server may not be killable, and would keep the
 * whole process from ending. See hung_files.h, which is what others use. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define RK_FILE_PROBER_NAME "rankle-prober"

typedef struct RkFileProber RkFileProber;

typedef enum {
    RK_PROBE_LINK,     /* readlink() */
    RK_PROBE_STATUS,   /* stat() */
    RK_PROBE_CONTENTS, /* stat(), and reading both ends of a regular file. */
} RkProbeKind;

typedef struct {
    int error_number; /* errno of readlink(), or 0. */
    char target[4096];
} RkProbeAnswer;

/**
 * Returns NULL if no process can be started. The child closes our descriptors, but for those of
 * which @may_hang says that closing them could hang.
 */
RkFileProber *rk_file_prober_start(bool (*may_hang)(const char *path));

/** Ends the child, which must not be waiting for a file. */
void rk_file_prober_free(RkFileProber *prober);

/**
 * Blocks until the probe of @path is done. Returns false if the child has slept for @patience_us,
 * and then it can take no other probe. If the child has gone, the answer is the error EPIPE.
 */
bool rk_file_prober_ask(RkFileProber *prober, RkProbeKind kind, const char *path,
                        int64_t patience_us, RkProbeAnswer *answer);

/** Tests whether a probe that was given up has come to its end since. */
bool rk_file_prober_has_returned(const RkFileProber *prober);
