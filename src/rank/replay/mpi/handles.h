/* handles.h: handles, and the program's own values that MPI keeps, in the log.
 *
 * A replay gives the program the handles that were recorded. Only Open MPI's predefined ones
 * differ, since they are addresses of variables; the log has those by a hash of the variable's
 * name. */
#pragma once

#include "rank/replay/mpi/library.h"

#pragma GCC visibility push(hidden)

/** Returns the size of a handle of @kind in C. */
static inline size_t rk_handle_size(char kind)
{
    return rk_mpi.abi.handle_mask == UINT32_MAX && kind != 'f' ? sizeof(uint32_t) : sizeof(RkWord);
}

/** Returns a number for @handle that is the same in a recording and its replay. */
int64_t rk_handle_to_number(RkWord handle);

/** Writes @handle and returns it, or returns the recorded one. */
RkWord rk_handle_exchange(RkWord handle);

/** Writes @handle, or stops the replay unless it is the recorded one. */
void rk_handle_check(const char *argument, RkWord handle);

/** Returns the C handle for Open MPI's Fortran handle @number. Its first use adds it to the log. */
RkWord rk_handle_from_fortran(char kind, int32_t number);

/** The same without using the log. Returns 0 before the first use. */
RkWord rk_handle_peek_fortran(char kind, int32_t number);

/** Notes that @number now stands for @handle; or with 0, for one that is not known yet. */
void rk_handle_set_fortran(char kind, int32_t number, RkWord handle);

/** Logs a @value that the program gives MPI to keep, such as an attribute. */
void rk_value_give(RkWord value);

/**
 * Logs a @value that MPI gives back, and returns what the replayed program gave for it. Any other
 * value stays as recorded, or if it @may_point into MPI, becomes the address of a copy.
 */
RkWord rk_value_take(RkWord value, bool may_point);

/** Returns the variable of Open MPI's that @handle points to, such as "ompi_mpi_int"; or NULL. */
const char *rk_handle_find_name(RkWord handle);

#pragma GCC visibility pop
