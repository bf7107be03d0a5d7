/* The exported functions for all calls that have a signature. They are weak, so that those of
 * table_exports.c take their places, for which the linker must get that file first. */
#include "common/rank_interface/mpi_signatures.h"
#include "rank/mpi_check/dispatch.h"

#define EXPORT(stem, n, ...) RK_EXPORT_BOTH(MPI_##stem, n, NULL, weak)
RK_MPI_SIGNATURES(EXPORT)
