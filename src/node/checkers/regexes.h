/* regexes.h: lists of compiled regular expressions, which match bytes and not characters. */
#pragma once

#include <glib.h>

/** Returns a GRegex for each of the @count @patterns, which must be valid. */
GPtrArray *rk_regexes_new(const char *const *patterns, size_t count);

/** Appends @pattern. The result belongs to @regexes. */
GRegex *rk_regexes_add(GPtrArray *regexes, const char *pattern);

/** Tests whether the one at @index matches @text, which may be NULL. */
gboolean rk_regexes_match(const GPtrArray *regexes, size_t index, const char *text);
