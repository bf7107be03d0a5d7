/* program_files.h: the files that make up a program. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/** These return interned paths: the executable, then its libraries. The second returns NULL if
 * ldd does not answer. */
GPtrArray *rk_program_files_of_process(pid_t pid);
GPtrArray *rk_program_files_of_path(const char *path);
