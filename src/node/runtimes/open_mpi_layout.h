/* open_mpi_layout.h: where Open MPI keeps what Rankle reads, as offsets in bytes.
 *
 * Open MPI's own message-queue library asks the debugger for these, which takes them from libmpi's
 * DWARF; distributions strip that. A test checks this table against Open MPI's headers. */
#pragma once

#include <stddef.h>

/** Open MPI's own constants. */
enum {
    RK_OMPI_STATE_ACTIVE = 2,
    RK_OMPI_COMPLETED = 1,
    RK_OMPI_TYPE_SEND = 1,
    RK_OMPI_TYPE_RECEIVE = 2,
    RK_OMPI_TYPE_PROBE = 4,
    RK_OMPI_TYPE_MPROBE = 6,
    RK_OMPI_FIRST_COLLECTIVE_TAG = -26,
    RK_OMPI_LAST_COLLECTIVE_TAG = -10,
};

typedef struct {
    const char *library; /* An rk_text_matches() pattern for the file's name. */
    struct {
        size_t parent, instance_size;
    } class;
    struct {
        size_t size, complete, state;
    } request;
    struct {
        size_t type, comm;
        size_t tail; /* Of peer, tag and sequence, from the end: CUDA support moves them. */
    } message;
    struct {
        size_t size, name, my_rank, local_group, remote_group;
    } comm;
    struct {
        size_t size, count, procs;
    } group;
    struct {
        size_t size, name;
    } proc;
    struct {
        size_t allocated, per_chunk, item_size, alignment, chunks, n_chunks, next_chunk,
            chunk_header;
    } free_list;
} RkOpenMpiLayout;

/** Returns the layout for a libmpi of this file name, or NULL. */
const RkOpenMpiLayout *rk_open_mpi_layout_find(const char *library);
