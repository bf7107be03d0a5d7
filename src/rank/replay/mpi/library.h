/* library.h: what recording and replay need of the rank's MPI, beyond mpi_check/library.h. */
#pragma once

#include "rank/mpi_check/library.h"

#pragma GCC visibility push(hidden)

typedef struct {
    int root, order_c, distribute_none, distribute_block, default_darg;
    RkWord byte;
    RkWord fortran_bottom, fortran_in_place;
    RkWord placeholders[5]; /* Such as MPI_UNWEIGHTED, where those are real addresses. */

    int (*get_elements_x)(const void *status, RkWord type, int64_t *count);
    int (*comm_remote_size)(RkWord comm, int *size);

    bool is_initialized, is_finalized;
    int n_sessions;
} RkMpiExtras;

extern RkMpiExtras rk_mpi_extras;

/** Fills rk_mpi and rk_mpi_extras for the MPI that @caller uses, unless that is done or unknown. */
bool rk_mpi_detect(const void *caller);

/** Tests whether MPI would answer a query about a valid handle. */
static inline bool rk_mpi_is_running(void)
{
    return (rk_mpi_extras.is_initialized && !rk_mpi_extras.is_finalized) ||
           rk_mpi_extras.n_sessions > 0;
}

/** Tests whether @pointer is NULL, MPI_STATUS_IGNORE or the like, and so points to nothing. */
bool rk_mpi_is_placeholder(RkWord pointer);

/** Tests quickly whether an argument's first and last byte can be read, or could be earlier. */
bool rk_mpi_is_readable(RkWord address, size_t size);

/** Tests whether all @size bytes of data can be read now. A GPU's memory cannot. */
bool rk_mpi_is_all_readable(RkWord address, size_t size);

/** Tests whether @word is in the range of the heap, the stack and the libraries. */
static inline bool rk_looks_like_address(uint64_t word)
{
    return word >> 46 != 0 && word >> 48 == 0;
}

#pragma GCC visibility pop
