/* thread_set.h: some of a rank's threads, by their numbers in `info threads` or by their names.
 *
 * Its text is a list such as `1,4..7,"^worker"`, or `*` for all. A name in quotes is a regular
 * expression. Sets are kept and sent as such texts, and are parsed where they are used. */
#pragma once

#include "common/base/rank_set.h"

/** A regular expression for one item of such a list. */
#define RK_THREAD_ITEM "(?:\\*|\\d+(?:(?:-|\\.\\.)\\d+)?|\"[^\"]+\")"

typedef struct {
    bool has_all;
    RkRankSet *numbers;
    GPtrArray *names; /* GRegex */
} RkThreadSet;

/** Returns NULL with RK_ERROR_USAGE if @text is malformed. */
RkThreadSet *rk_thread_set_parse(const char *text, GError **error);
void rk_thread_set_free(RkThreadSet *set);

/** Returns the usual spelling of @text, so that equal sets have equal texts; or fails likewise. */
char *rk_thread_set_normalise(const char *text, GError **error);

/** Returns the text of the set with these @numbers. */
char *rk_thread_set_format(const RkRankSet *numbers);

static inline bool rk_thread_set_has_number(const RkThreadSet *set, uint32_t number)
{
    return set->has_all || rk_rank_set_contains(set->numbers, number);
}

/** @name may be NULL. */
bool rk_thread_set_has_name(const RkThreadSet *set, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkThreadSet, rk_thread_set_free)
