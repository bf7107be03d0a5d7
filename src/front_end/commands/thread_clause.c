#include "front_end/commands/thread_clause.h"

#include "common/base/error.h"
#include "common/base/thread_set.h"

// A variable may be called `thread`, and a text may have the word.
#define CLAUSE                                                                                     \
    "\"(?:\\\\.|[^\"\\\\])*\"(*SKIP)(*FAIL)|(?:^|\\s+)thread\\s+"                                  \
    "(" RK_THREAD_ITEM "(?:\\s*,\\s*" RK_THREAD_ITEM ")*|\\d[-\\d.,]*|\\$\\w+)(?=\\s*$|\\s+if\\b)"

char *rk_thread_clause_take(const char *arguments, char **threads, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple(CLAUSE, arguments, G_REGEX_RAW, 0);
    guint count = g_strv_length(parts);
    *threads = NULL;
    if (count < 2) {
        return g_strdup(arguments);
    }
    if (count > 3) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "write `thread` once, as in: thread 2,5");
        return NULL;
    }
    *threads = rk_thread_set_normalise(parts[1], error);
    return *threads ? g_strchug(g_strconcat(parts[0], parts[2], NULL)) : NULL;
}
