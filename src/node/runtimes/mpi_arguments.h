/* mpi_arguments.h: an MPI call with its arguments, as Rankle's library in the rank has kept it. */
#pragma once

#include "node/runtimes/mpi_constants.h"

typedef struct {
    const char *name; /* Interned. */
    char kind;        /* A letter of mpi_signatures.h, but never 'n'. */
    char effect;      /* '+' if the call makes the handle, '-' if it frees it, else 0. */
    uint64_t value;   /* An int is sign-extended, and a handle has only its own bits. */
} RkMpiArgument;

typedef struct {
    const char *call; /* Such as "MPI_Send". Interned. NULL if there is no call. */
    size_t n_arguments;
    RkMpiArgument arguments[RK_MAX_MPI_ARGUMENTS];
    bool is_large;                   /* It is a "_c" call, whose counts have 64 bits. */
    const RkLoggedFailure *returned; /* If it is over: what its pointers led to may be gone. */
} RkKeptCall;

/**
 * Finds the program's call in progress among @frames, from rk_process_view_unwind(). An MPI_Abort
 * from an error handler gives way to the call that failed.
 */
RkKeptCall rk_kept_call_find(const RkProcessView *view, const GArray *frames);

RkKeptCall rk_kept_call_from_log(const RkProcessView *view, const RkLoggedFailure *failure);

/** Returns the first argument whose name matches the rk_text_matches() @patterns, or NULL. */
const RkMpiArgument *rk_kept_call_argument(const RkKeptCall *call, const char *patterns);

/** Returns the call's communicator. Its name is NULL and its size -1 if there is none. */
RkMpiHandle rk_kept_call_communicator(const RkProcessView *view, const RkKeptCall *call);

/** Reads element @index of an array of counts or displacements. */
bool rk_kept_call_read_count(const RkProcessView *view, const RkKeptCall *call, uint64_t array,
                             size_t index, int64_t *count);

/** Tests whether MPI may pay no heed to @argument on @rank, as to a non-root's receive buffer. */
bool rk_kept_call_may_ignore(const RkProcessView *view, const RkKeptCall *call,
                             const RkMpiArgument *argument, uint32_t rank);
