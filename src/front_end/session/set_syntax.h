/* set_syntax.h: what stands between the braces of a set, as in `$a{0..3,8:2..7}`.
 *
 * As in gdb4hpc, a colon leads from ranks to their threads. But Rankle writes evenly spaced ranks
 * as `0-62:2`, so a single number after a range with a dash is a stride. */
#pragma once

#include "common/base/rank_set.h"

/** A regular expression for a piece of such a text. A thread's name may have braces. */
#define RK_SET_CONTENTS "(?:\"[^\"]*\"|[^{}\"])"

typedef struct {
    char *ranks;   /* "*", or a text for rk_rank_set_parse(). */
    char *threads; /* Valid for base/thread_set.h; or NULL. */
} RkSetGroup;

/** Returns the RkSetGroups of @text: two for `0:2,1:3`. Fails if their threads are malformed. */
GArray *rk_set_groups_parse(const char *text, GError **error);

/** Returns the text of one group. @threads may be NULL. The ranks are cut at @max_chars. */
char *rk_set_group_format(const RkRankSet *ranks, const char *threads, size_t max_chars);
