/* system_paths.h: tells the system's files from the user's, by their paths alone.
 *
 * Each function answers false for a NULL path. */
#pragma once

#include <stdbool.h>

/** Tests whether @path is in a folder where the system's packages put their libraries. */
bool rk_path_is_system_library(const char *path);

/** Tests whether @path, or a file's name alone, is that of the dynamic loader. */
bool rk_path_is_loader(const char *path);

/** Tests whether the executable @path is one of the system's commands. */
bool rk_path_is_system_program(const char *path);

/** Tests whether the source file @path is a header of the system's or of a C++ compiler's. */
bool rk_path_is_system_header(const char *path);

/**
 * Tests whether the source file @path was probably installed and not edited. This is wider than
 * rk_path_is_system_header(), since it covers toolkits such as /usr/local/cuda. It is for advice,
 * where leaving a file out does no harm.
 */
bool rk_path_is_installed_source(const char *path);

/** Tests whether @path is a compiled module of Python's standard library. */
bool rk_path_is_python_stdlib_module(const char *path);

/** Tests whether @path belongs to an installed Python package. */
bool rk_path_is_in_python_package(const char *path);

/**
 * Returns a basic regular expression, with GNU's `\|`, that matches the path of a library exactly
 * when rk_path_is_system_library() is false. The caller frees it.
 */
char *rk_user_library_regex(void);
