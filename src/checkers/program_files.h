/* program_files.h: the files that make up a program. */
#pragma once

#include "doctor/linkage.h"

#include <sys/types.h>

bool rk_program_is_python(const char *name);

/** Tests whether the executable @path is one of the system's commands. */
bool rk_program_is_systems(const char *path);

/** These return interned paths: the executable, then its libraries. */
GPtrArray *rk_program_files_of_process(pid_t pid);
GPtrArray *rk_program_files_of_path(const char *path);
