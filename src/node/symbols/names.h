/* names.h: turns linker symbols into the names that their authors wrote. Results are interned. */
#pragma once

#include <stdbool.h>

/** What GCC puts between a function's symbol and the number of an OpenMP region in it. */
#define RK_REGION_MARK "._omp_fn."

/**
 * Demangles a C++ or Fortran @symbol, without return type, parameters, symbol version or the
 * optimiser's suffixes. Sets *@language if the mangling tells it.
 *
 * @has_fortran says that the file holds Fortran, where "solve_" means "solve".
 */
const char *rk_name_from_symbol(const char *symbol, bool has_fortran, const char **language);

/** Returns the qualified name in a demangled C++ @signature. */
const char *rk_name_from_signature(const char *signature);

/** Returns a C++ name with its template arguments as "<…>", a Cython function as "module.name", and
 * other names as they are. */
const char *rk_name_shorten(const char *name);

/** Returns the part of the shortened @name after its last "::". */
const char *rk_name_last(const char *name);

/** Tests whether @asked is @name or its last parts, with no regard to template arguments. */
bool rk_name_ends_in(const char *name, const char *asked);
