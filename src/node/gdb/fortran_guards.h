/* fortran_guards.h: keeps gdb from the Fortran values that it reads wrongly or crashes on.
 *
 * Lists are of RkVarObject. Those in frames of other languages are left alone. */
#pragma once

#include "node/gdb/variable_objects.h"

/** Removes from @objects those for which gdb cannot make a variable object. */
void rk_fortran_drop_unnamed_types(GPtrArray *objects);

/** Takes away the children of the records whose members gdb cannot list. */
void rk_fortran_close_unsafe_records(const GPtrArray *objects);

/** Takes away the children of the arrays whose elements gdb may not find. */
void rk_fortran_close_unsafe_arrays(const GPtrArray *objects);
