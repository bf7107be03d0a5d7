/* host_list.h: lists of hosts as schedulers write them, such as "node[01-16,20],login". */
#pragma once

#include <glib.h>

/**
 * Expands @text, whose names are separated by commas or white space. Each name comes once, in
 * order. No name can be mistaken for an option or for shell syntax. Returns the names, or NULL with
 * RK_ERROR_USAGE.
 */
GPtrArray *rk_host_list_parse(const char *text, GError **error);

/** The same for a host file, where only the first word of a line counts, less any ":SLOTS". */
GPtrArray *rk_host_list_read_file(const char *path, GError **error);

/** Returns @names sorted and in their short form, ending in "…" where it would pass @max_chars. */
char *rk_host_list_format(const GPtrArray *names, size_t max_chars);
