/* thread_clause.h: the `thread 2` of a command that sets a breakpoint. */
#pragma once

#include <glib.h>

/**
 * Returns @arguments without their `thread THREADS`, which stands last or before the condition.
 * Sets @threads to that set, or to NULL if there is none. Fails if the set is malformed.
 */
char *rk_thread_clause_take(const char *arguments, char **threads, GError **error);
