/* threads.h: tells the MPI library's own threads from the program's, by who created them. A thread
 * is MPI's if the library created it while it initialised, or if one of MPI's threads did. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/** Call these around the MPI library's own MPI_Init. The calls may nest. */
void rk_threads_enter_mpi_init(void);
void rk_threads_leave_mpi_init(void);

/** Tests whether the calling thread is in that MPI_Init, or is one of MPI's own. */
bool rk_threads_is_mpi_at_work(void);

#pragma GCC visibility pop
