/* command_file.h: reads the files of `source` and `rankle debug -x`. */
#pragma once

#include <glib.h>

/** Returns the lines of the command file @path, without comments and blank ones. */
char **rk_command_file_read(const char *path, GError **error);
