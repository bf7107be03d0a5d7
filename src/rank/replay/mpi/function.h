/* function.h: what recording and replay know of an MPI function. Positions count from 1, and 0 is
 * none. */
#pragma once

#include "rank/mpi_check/functions.h"

#pragma GCC visibility push(hidden)

enum {
    RK_MPI_NAME_BYTES = 48,
    RK_LENGTH_OF_DIMENSIONS = UINT8_MAX,
};

/** See roles.h. */
typedef struct {
    char direction, element;
    bool is_by_value; /* In C. */
    uint8_t length;   /* A position, RK_LENGTH_OF_DIMENSIONS, or 0 for one element. */
    uint8_t factor;
    const char *callback; /* The kind of a callback, up to a colon. */
} RkRole;

typedef struct {
    RkFunction base;
    RkCall row;
    char name[RK_MPI_NAME_BYTES]; /* As in C. */
    uint32_t id;                  /* Stands for the name in a log. */
    bool is_fortran;              /* Open MPI's binding is wrapped, and not the C function. */
    bool is_covered;
    bool has_narrow_values; /* Attributes are default integers, as in the Fortran of MPI-1. */
    bool returns_handle, returns_integer_handle;
    bool receives_message; /* Its status says how much of the operand was written. */
    bool reads[RK_MAX_OPERANDS], writes[RK_MAX_OPERANDS]; /* Unless it is a collective. */
    uint8_t comm, flag, status, destination, root;
    RkRole roles[RK_MAX_ARGUMENTS + 1];
} RkMpiFunction;

/** Describes the function behind an exported @symbol. The result is never freed; it may be NULL. */
RkMpiFunction *rk_mpi_function_new(const char *symbol);

/** Returns the id of the function @name. */
uint32_t rk_mpi_function_id(const char *name);

/** Returns the name of the function with @id, which is valid until the next call. */
const char *rk_mpi_function_name(uint32_t id);

/** Tests whether the function's name, less "MPI_" and "_c", is one of the words in @stems. */
bool rk_mpi_function_is_among(const RkMpiFunction *function, const char *stems);

#pragma GCC visibility pop
