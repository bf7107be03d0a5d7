/* journal.h: gpu-api's log. It has the sanitizers' form, so that one reader serves both. The caller
 * holds the lock. */
#pragma once

#include <stddef.h>

enum {
    RK_GPU_MAX_FRAMES = 24,
};

/** A call stack, innermost first. Equal stacks share one object, which is never freed. */
typedef struct {
    int depth;
    void *frames[RK_GPU_MAX_FRAMES];
} RkSite;

/** Returns the shared copy of @site, or NULL if memory has run out. */
const RkSite *rk_site_keep(const RkSite *site);

typedef struct {
    const char *kind; /* A literal. */
    const RkSite *site;
    const RkSite *allocated, *freed; /* May be NULL. */
} RkMistake;

/** Creates the log, whose existence says that a call was seen. */
void rk_journal_begin(void);

/** Writes @mistake at once, or only counts it if one of its kind has been made at its site. */
void rk_journal_add(RkMistake mistake, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/** Writes how often each mistake was repeated. */
void rk_journal_end(void);
