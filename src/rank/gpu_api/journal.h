/* journal.h: gpu-api's log. It has the sanitizers' form, so that one reader serves both. */
#pragma once

#include "rank/gpu_api/functions.h"

#include <stdbool.h>

typedef struct {
    const char *kind; /* A literal. */
    const RkSite *site;
    const RkSite *allocated, *freed; /* May be NULL. */
    const RkGpuFunction *function;   /* Through libffi, all are called from one site. */
    /* It is a copy of a local variable, which the log's reader judges by the debug information.
     * Of those at one site, it gets the first and the one that reaches highest in its frame. */
    bool is_undecided;
    long reach;
} RkMistake;

/** Reads the log's name from the environment, once. Returns false if it has none. */
bool rk_journal_prepare(void);

/** Creates the log, once. Its existence says that a call was seen. */
void rk_journal_begin(void);

/** Writes that some calls cannot be seen. @reason is a clause, with the remedy. */
void rk_journal_add_gap(const char *reason);

/** Writes @mistake at once, or only counts it if one of its kind has been made at its site. */
void rk_journal_add(RkMistake mistake, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/** Writes how often each mistake was repeated. */
void rk_journal_end(void);

/** Drops what a forked child has of its parent's log. The caller holds the lock. */
void rk_journal_reset(void);
