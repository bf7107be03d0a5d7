/* whole_file.h: replaces a file again and again, so that it is whole whenever Rankle is killed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/**
 * Makes @text the contents of @path. The new file has no name while it is written, so SIGKILL
 * leaves no part of it behind. Where the file system cannot do that, as on NFS, it is written as
 * the hidden
 * `.NAME.rankle-part`, which the next call for @path removes.
 */
bool rk_whole_file_replace(const char *path, const char *text, GError **error);
