/* The exported functions for the table of calls that the run's record uses too. */
#include "rank/mpi_check/dispatch.h"

static const RkCall rows[RK_N_CALLS] = {RK_CALL_ROWS};

#define EXPORT_STANDARD(stem, n, ...) RK_EXPORT_BOTH(MPI_##stem, n, &rows[RK_CALL_##stem], used)
RK_CALLS(EXPORT_STANDARD)

#define EXPORT_EXTENSION(stem, n, ...) RK_EXPORT_BOTH(MPIX_##stem, n, &rows[RK_CALL_X_##stem], used)
RK_EXTENSION_CALLS(EXPORT_EXTENSION)
