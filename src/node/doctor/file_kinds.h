/* file_kinds.h: what a source file's name says about it. */
#pragma once

#include <stdbool.h>

bool rk_path_is_header(const char *file);

/** Tests whether @file, which may be NULL, is one that a compiler is given. */
bool rk_path_is_source(const char *file);

/** @file may be NULL. */
bool rk_path_is_fortran(const char *file);
