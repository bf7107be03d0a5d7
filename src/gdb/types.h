/* types.h: what gdb's `ptype` says of a value, for C, C++ and Fortran. Pure functions of its text.
 */
#pragma once

#include "model/shape.h"

typedef struct {
    enum {
        RK_TYPE_OTHER, /* A pointer, a union, or the like. */
        RK_TYPE_NUMBER,
        RK_TYPE_COMPLEX,
        RK_TYPE_CHARACTERS, /* A string that is stored in place. */
        RK_TYPE_C_STRING,
        RK_TYPE_STRING, /* std::string */
        RK_TYPE_ARRAY,
        RK_TYPE_VECTOR,
        RK_TYPE_STD_ARRAY,
        RK_TYPE_RECORD,
    } form;
    const char *printed; /* It tells types apart, where unnamed records have one name. */
    const char *name;    /* For people. Interned, like @kind. */
    const char *space;   /* As RkShape has it. */
    const char *kind;    /* Of a number, as RkLeaf has it. */

    /* Of an array: all of Fortran's, or the first of C's. They lack their strides. */
    size_t n_axes;
    RkAxis axes[RK_MAX_DIMENSIONS];
} RkType;

RkType rk_type_parse(const char *printed, bool is_fortran);
