/* leftovers.h: names a temporary file after the process that needs it, so that a later Rankle can
 * tell which ones a killed Rankle has left. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/** Returns a name for g_mkstemp() or g_mkdtemp() that begins with @prefix, and is tied to @pid. */
char *rk_leftover_make_template(const char *prefix, pid_t pid);

/** Returns the paths of this user's files with such names in @folder whose processes ran on this
 * host, and have ended. */
GPtrArray *rk_leftovers_list(const char *folder, const char *prefix);
