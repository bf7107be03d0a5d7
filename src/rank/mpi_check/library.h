/* library.h: the rank's MPI: its constants, and the local queries that the checker asks of it. */
#pragma once

#include "rank/preload/abi.h"

typedef enum {
    RK_PROVIDED_SINGLE,
    RK_PROVIDED_FUNNELED,
    RK_PROVIDED_SERIALIZED,
    RK_PROVIDED_MULTIPLE,
} RkProvidedLevel;

enum {
    RK_MPI_UNDEFINED = -32766,
};

typedef int RkDeleteFunc(RkWord comm, int key, void *value, void *data);

typedef struct {
    RkAbi abi;
    RkWord in_place, op_null, op_replace, op_none, window_null;
    int tag_ub_key, mode_nosucceed, lock_shared;
    int thread_levels[RK_PROVIDED_MULTIPLE + 1];

    int (*initialized)(int *flag);
    int (*comm_get_attr)(RkWord comm, int key, void *value, int *flag);
    int (*type_get_extent)(RkWord type, int64_t *low, int64_t *extent);
    int (*type_get_true_extent)(RkWord type, int64_t *low, int64_t *extent);
    int (*type_get_envelope)(RkWord type, int *n_integers, int *n_addresses, int *n_types,
                             int *combiner);
    int (*type_get_contents)(RkWord type, int n_integers, int n_addresses, int n_types,
                             int *integers, intptr_t *addresses, void *types);
    int (*type_free)(RkWord *type);
    int (*unpack)(const void *packed, int bytes, int *position, uintptr_t buffer, int count,
                  RkWord type, RkWord comm);
    int (*test_cancelled)(RkWord status, int *flag);
    int (*win_get_group)(RkWord window, RkWord *group);

    int (*comm_create_keyval)(void *copy, RkDeleteFunc *delete, int *key, void *data);
    int (*comm_set_attr)(RkWord comm, int key, void *value);

    /* Only since MPI 4.0; else NULL. */
    int (*type_get_envelope_c)(RkWord type, int64_t *n_integers, int64_t *n_addresses,
                               int64_t *n_counts, int64_t *n_types, int *combiner);
    int (*type_get_contents_c)(RkWord type, int64_t n_integers, int64_t n_addresses,
                               int64_t n_counts, int64_t n_types, int *integers,
                               intptr_t *addresses, int64_t *counts, void *types);

    /* These are set once MPI has started. */
    int rank, size, tag_ub;
    RkWord world_group;
    RkProvidedLevel level;
} RkLibrary;

extern RkLibrary rk_mpi __attribute__((visibility("hidden")));

/** Fills rk_mpi for the MPI that @caller uses. Returns false if that is none that we know. */
bool rk_library_detect(const void *caller);

/** Returns the address of MPI's variable @name, or 0. */
RkWord rk_library_find_variable(const char *name, const void *caller);

/** Fills the rest, after MPI_Init. */
void rk_library_start(void);

/** Has MPI_Finalize call @func after the program's callbacks. Call it right after MPI_Init. */
void rk_library_call_at_close(RkDeleteFunc *func);

/** How many arguments of each kind a datatype was made from. */
typedef struct {
    int64_t n_integers, n_addresses, n_counts, n_types;
} RkEnvelope;

RkEnvelope rk_library_read_envelope(RkWord type);
