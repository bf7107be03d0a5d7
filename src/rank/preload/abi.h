/* abi.h: finds the real MPI functions, and tells which binary interface they have. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * One argument of an MPI call. All are integers or pointers, which both x86-64 and AArch64 pass in
 * a register or a stack slot of this size. The upper half of an int is undefined.
 */
typedef uintptr_t RkWord;

typedef struct {
    RkWord handle_mask; /* The bits of an argument that hold a handle. */
    RkWord comm_world, comm_self, comm_null, request_null, datatype_null, status_ignore;
    int any_source, any_tag, proc_null, thread_multiple;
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
} RkAbi;

/** Room for an MPI_Status of any of the interfaces. */
typedef struct {
    uint64_t words[4];
} RkStatus;

/** Returns the @name that code at @caller would reach without this library, or NULL. */
void *rk_abi_find_next(const char *name, const void *caller);

/** Fills @abi for the MPI that @caller uses. Returns false if that is none that we know. */
bool rk_abi_detect(RkAbi *abi, const void *caller);

/** Tests whether @address is in the MPI library that @abi was filled for, and not in a tool. */
bool rk_abi_owns(const RkAbi *abi, const void *address);

/** Returns element @index of the array of handles at @address. */
static inline RkWord rk_abi_handle_at(const RkAbi *abi, RkWord address, size_t index)
{
    return abi->handle_mask == UINT32_MAX ? ((const uint32_t *)address)[index]
                                          : ((const RkWord *)address)[index];
}
