/* dump_files.h: which files are dumps of PyTorch's flight recorder, and of which ranks. A dump does
 * not hold its rank: only its name tells it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/** Tests whether the plain file @path begins like a dump, or like any other binary pickle. */
bool rk_dump_file_is_likely(const char *path);

/**
 * Returns the paths of the dumps in @folder; if it has none, of those in its folders. A file that
 * is named like them counts too, whatever it holds.
 */
GPtrArray *rk_dump_files_find(const char *folder);

/**
 * Returns @paths by rank, with NULL for a rank that has none. The array borrows them. Where a rank
 * has both a pickle and JSON, the pickle is taken, since it has the tracebacks.
 */
GPtrArray *rk_dump_files_by_rank(const GPtrArray *paths, GError **error);
