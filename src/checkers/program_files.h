/* program_files.h: the files that make up a program, and what their symbols say of its build. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef enum {
    RK_SYMBOL_ABSENT,
    RK_SYMBOL_IMPORTED,
    RK_SYMBOL_DEFINED,
} RkSymbolUse;

/** Returns the use of the first symbol that matches @patterns. A weak import is none. */
RkSymbolUse rk_file_find_symbol(const char *path, const char *patterns);

bool rk_file_has_section(const char *path, const char *name);

bool rk_program_is_python(const char *name);

/** Tests whether the executable @path is one of the system's commands. */
bool rk_program_is_systems(const char *path);

/** These return interned paths: the executable, then its libraries. */
GPtrArray *rk_program_files_of_process(pid_t pid);
GPtrArray *rk_program_files_of_path(const char *path);
