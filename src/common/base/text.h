/* text.h: text that came from a target, and so may hold anything. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/**
 * Returns the one lasting copy of @bytes as valid UTF-8, cut to 4 KiB; NULL for NULL. Equal texts
 * get equal pointers. Every `const char *` in the model is such a copy.
 */
const char *rk_text_intern(const char *bytes);
const char *rk_text_intern_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** Returns @bytes with control and direction characters spelled out, safe for a terminal. */
char *rk_text_printable(const char *bytes);

/** The same for each line of @bytes, with spaces for tabs and none at its end. */
char **rk_text_printable_lines(const char *bytes);

/** Returns a copy of at most @max_bytes of @bytes, and after that a note if any are cut. */
char *rk_text_cut(const char *bytes, size_t max_bytes);

/** Returns the part of @path after its last slash. */
const char *rk_text_basename(const char *path);

/**
 * Tests @text, which may be NULL, against space-separated @patterns. A pattern is a whole word,
 * or a prefix if it ends in '*'.
 */
bool rk_text_matches(const char *text, const char *patterns);

/** Returns "8 bytes" or "2.0 MiB". */
char *rk_text_bytes(int64_t bytes);
