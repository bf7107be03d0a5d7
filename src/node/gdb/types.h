/* types.h: what gdb's `ptype` says of a value, for C, C++ and Fortran. Pure functions of its text.
 */
#pragma once

#include "common/model/shape.h"

typedef struct {
    enum {
        RK_TYPE_OTHER,      /* One that cannot be compared, such as a std::map. */
        RK_TYPE_INCOMPLETE, /* The debug information only declares it. */
        RK_TYPE_POINTER,    /* Also a smart one. */
        RK_TYPE_UNBOUNDED,  /* A Fortran array that is not allocated, or not associated. */
        RK_TYPE_NUMBER,
        RK_TYPE_COMPLEX,
        RK_TYPE_CHARACTERS, /* A string that is stored in place. */
        RK_TYPE_C_STRING,
        RK_TYPE_STRING, /* std::string */
        RK_TYPE_ARRAY,
        RK_TYPE_VECTOR,
        RK_TYPE_STD_ARRAY,
        RK_TYPE_RECORD, /* Also a union. */
    } form;
    const char *printed; /* ptype's whole output, borrowed. Unnamed records differ only in this. */
    const char *name;    /* For people. Interned. */
    const char *space;   /* As RkShape has it. */
    RkLeafKind kind;     /* Of a number, or of the parts of a complex one. */
    bool is_reference, is_allocatable, is_union, has_bases;
    bool is_fortran_scalar; /* A pointer to data, which is how gfortran gives an allocatable too. */

    /* Of an array: all of Fortran's, or the first of C's. They lack their strides. */
    size_t n_axes;
    RkAxis axes[RK_MAX_DIMENSIONS];
} RkType;

RkType rk_type_parse(const char *printed, bool is_fortran);

typedef struct {
    uint32_t first_bit; /* From the start of its record. */
    uint32_t n_bits;    /* 0 if the member is no bit field. */
} RkBitField;

/** Finds the member @name, which may be in an unnamed record, in the output of `ptype/o`. */
bool rk_type_find_member(const char *layout, const char *name, RkBitField *field);
