/* failure.h: how one rank ended, when it should not have. Strings are interned. */
#pragma once

#include "common/model/verdict.h"

typedef struct {
    uint32_t rank;
    RkVerdictKind kind; /* RK_VERDICT_SIGNAL or a later one. */
    const char *signal; /* "SIGSEGV", or NULL. */
    const char *text;   /* Completes "rank 3 ...", such as "died of SIGSEGV (...)". */
    uint64_t address;   /* The address that faulted. */
    bool has_address;
    const char *advice; /* A sentence on the cause or the cure, or NULL. */
    bool later;         /* It is known to have come after the job's first failure. */
    bool recovered;     /* The launch went on with another attempt or job, and gave 0. */
} RkFailure;

/** What one rank held when the job was killed. */
typedef struct {
    uint32_t rank;
    int64_t resident_bytes, peak_bytes;
} RkRankMemory;
