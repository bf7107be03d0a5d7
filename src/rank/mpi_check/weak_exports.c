/* The exported functions for all calls that have a signature. They are weak, so that those of
 * table_exports.c take their places, for which the linker must get that file first. */
#include "common/rank_interface/mpi_signatures.h"
#include "rank/mpi_check/dispatch.h"

#define EXPORT(stem, n, ...) RK_EXPORT_BOTH(MPI_##stem, n, NULL, weak)
RK_MPI_SIGNATURES(EXPORT)

// The twins with large counts that make handles or take messages. The table has the others.
static const RkCall large = {.family = RK_FAMILY_OPAQUE, .large = true};
#define EXPORT_LARGE(stem, n) RK_EXPORT_BOTH(MPI_##stem##_c, n, &large, used)
EXPORT_LARGE(Imrecv, 5)
EXPORT_LARGE(Op_create, 3)
EXPORT_LARGE(Type_contiguous, 3)
EXPORT_LARGE(Type_create_darray, 10)
EXPORT_LARGE(Type_create_hindexed, 5)
EXPORT_LARGE(Type_create_hindexed_block, 5)
EXPORT_LARGE(Type_create_hvector, 5)
EXPORT_LARGE(Type_create_indexed_block, 5)
EXPORT_LARGE(Type_create_resized, 4)
EXPORT_LARGE(Type_create_struct, 5)
EXPORT_LARGE(Type_create_subarray, 7)
EXPORT_LARGE(Type_get_contents, 9)
EXPORT_LARGE(Type_indexed, 5)
EXPORT_LARGE(Type_vector, 5)
