/* The exported functions for the table of calls that the run's record uses too. */
#include "rank/mpi_check/dispatch.h"

#define DESCRIBE(name, id, n, group, ...) [id] = {name, id, RK_FAMILY_##group, __VA_ARGS__},
#define DESCRIBE_STANDARD(stem, ...) DESCRIBE("MPI_" #stem, RK_CALL_##stem, __VA_ARGS__)
#define DESCRIBE_EXTENSION(stem, ...) DESCRIBE("MPIX_" #stem, RK_CALL_X_##stem, __VA_ARGS__)
static const RkCall rows[RK_N_CALLS] = {RK_CALLS(DESCRIBE_STANDARD)
                                            RK_EXTENSION_CALLS(DESCRIBE_EXTENSION)};

#define EXPORT_STANDARD(stem, n, ...) RK_EXPORT_BOTH(MPI_##stem, n, &rows[RK_CALL_##stem], used)
RK_CALLS(EXPORT_STANDARD)

#define EXPORT_EXTENSION(stem, n, ...) RK_EXPORT_BOTH(MPIX_##stem, n, &rows[RK_CALL_X_##stem], used)
RK_EXTENSION_CALLS(EXPORT_EXTENSION)
