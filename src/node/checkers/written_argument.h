/* written_argument.h: what a buffer on the heap is declared to hold. A block has no type of its
 * own, so this is read from the variable that the call names in the source. */
#pragma once

#include "node/checkers/declared_types.h"

typedef struct {
    const char *call;     /* Such as "MPI_Send". */
    int position;         /* Of the buffer among its arguments, from 1. */
    const char *datatype; /* Such as "MPI_INT". */
} RkBufferArgument;

/**
 * Finds the variable that the call at @pc passes as @argument, and the type of its elements. That
 * is one of Fortran's allocatable arrays; or a pointer or a std::vector, if there is no cast. The
 * call must name the datatype itself, except in Fortran that is not optimised. @variable is
 * interned.
 */
bool rk_written_argument_find(RkBinary *binary, uint64_t pc, const RkBufferArgument *argument,
                              const char **variable, RkScalar *element);
