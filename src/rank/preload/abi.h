/* abi.h: finds the real MPI functions, and tells which binary interface they have. */
#pragma once

#include "common/rank_interface/ledger.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * One argument of an MPI call. All are integers or pointers, which both x86-64 and AArch64 pass in
 * a register or a stack slot of this size. The upper half of an int is undefined.
 */
typedef uintptr_t RkWord;

typedef enum {
    RK_ABI_OPEN_MPI,
    RK_ABI_MPICH,
    RK_ABI_STANDARD,
} RkAbiKind;

typedef struct {
    RkAbiKind kind;
    RkWord handle_mask; /* The bits of an argument that hold a handle. */
    RkWord comm_world, comm_self, comm_null, request_null, datatype_null, status_ignore;
    RkWord group_null;
    RkWord reductions[RK_N_REDUCTIONS];
    int any_source, any_tag, proc_null, thread_multiple;
    int lock_exclusive, mode_nocheck, cart, graph, dist_graph;
    bool has_fortran;                   /* The library holds the Fortran bindings too. */
    size_t status_bytes, source_offset; /* MPI_TAG follows MPI_SOURCE. */
    uintptr_t code_start, code_bytes;   /* The MPI library's code. */

    /* Local queries, which go straight to the library. */
    int (*comm_rank)(RkWord comm, int *rank);
    int (*comm_size)(RkWord comm, int *size);
    int (*comm_test_inter)(RkWord comm, int *flag);
    int (*comm_get_parent)(RkWord *parent);
    int (*comm_group)(RkWord comm, RkWord *group);
    int (*comm_remote_group)(RkWord comm, RkWord *group);
    int (*group_size)(RkWord group, int *size);
    int (*group_translate_ranks)(RkWord from, int n, const int *ranks, RkWord to, int *result);
    int (*group_free)(RkWord *group);
    int (*type_size_x)(RkWord datatype, int64_t *bytes);
    int (*query_thread)(int *provided);

    /* These may be NULL. */
    const int *last_error_code; /* Open MPI ends the job if it is asked about a greater one. */
    int (*type_get_name)(RkWord datatype, char *name, int *length);
    int (*topo_test)(RkWord comm, int *topology);
    int (*cartdim_get)(RkWord comm, int *dimensions);
    int (*cart_shift)(RkWord comm, int dimension, int step, int *source, int *destination);
    int (*graph_neighbors_count)(RkWord comm, int rank, int *count);
    int (*graph_neighbors)(RkWord comm, int rank, int room, int *ranks);
    int (*dist_graph_neighbors_count)(RkWord comm, int *n_in, int *n_out, int *weighted);
    int (*dist_graph_neighbors)(RkWord comm, int n_in, int *in, int *in_weights, int n_out,
                                int *out, int *out_weights);
} RkAbi;

/** Room for an MPI_Status of any of the interfaces. */
typedef struct {
    uint64_t words[4];
} RkStatus;

/** Returns the MPI library's @name, as code at @caller would reach it, or NULL. May be slow. */
void *rk_abi_find_next(const char *name, const void *caller);

/** Fills @abi for the MPI that @caller uses. Returns false if that is none that we know. */
bool rk_abi_detect(RkAbi *abi, const void *caller);

/** Tests whether @address is in the MPI library that @abi was filled for, and not in a tool. */
bool rk_abi_owns(const RkAbi *abi, const void *address);

/** Tests whether @address is in one of the plug-ins of which Open MPI consists. */
bool rk_abi_is_component(const void *address);

/** Tests whether @address is in a library of UCX's that is at work outside MPI's calls too. */
bool rk_abi_is_ucx_support(const void *address);

/** Tests whether @handle is one of MPI's own datatypes, without calling MPI. May be slow. */
bool rk_abi_is_predefined_datatype(const RkAbi *abi, RkWord handle);

/** Returns element @index of the array of handles at @address. */
static inline RkWord rk_abi_handle_at(const RkAbi *abi, RkWord address, size_t index)
{
    return abi->handle_mask == UINT32_MAX ? ((const uint32_t *)address)[index]
                                          : ((const RkWord *)address)[index];
}
