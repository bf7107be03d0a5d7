/* failure.h: how one rank ended, when it should not have. Strings are interned. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t rank;
    const char *kind;   /* The verdict's kind, such as "signal"; docs/report.md lists them. */
    const char *signal; /* "SIGSEGV", or NULL. */
    const char *text;   /* Completes "rank 3 ...", such as "died of SIGSEGV (...)". */
    uint64_t address;   /* The address that faulted. */
    bool has_address;
} RkFailure;
