/* gloo_state.h: what a c10d::ProcessGroupGloo and its connections show in a process's memory. The
 * flight recorder has none of gloo's sends and receives, and before PyTorch 2.8 nothing of gloo. */
#pragma once

#include "common/model/group_record.h"
#include "node/runtimes/cxx_objects.h"

/** Addresses. All are 0 if the group is not laid out as expected. */
typedef struct {
    uint64_t contexts; /* Its members from here on are known. */
    uint32_t size;
} RkGlooGroup;

/** Examines @backend, a ProcessGroupGloo of @size ranks. */
RkGlooGroup rk_gloo_group_find(const RkCxxMemory *memory, uint64_t backend, uint32_t size);

typedef struct {
    uint32_t n_collectives; /* That have begun. */
    uint64_t n_operations;  /* The same, with sends and receives. */
    size_t n_unfinished;    /* Collectives that are queued or running. */
    uint64_t pg_id;         /* In the flight recorder, if this release records gloo. */
} RkGlooCounts;

/** Fails if the group has been destroyed. */
bool rk_gloo_group_count(RkHeap *heap, const RkGlooGroup *group, RkGlooCounts *counts);

/**
 * Appends an RkGroupOp to @ops for each send and receive that waits for its peer, and one for each
 * collective that does. Those that were given up while they waited are listed as failed. Only the
 * kind, name, number, state, peer, tag and bytes are set, and peers are ranks within the group.
 * A message that is under way is listed with the bytes that are left.
 *
 * Returns: false if the list does not tell all: data are under way, behind which a message may be
 * held up, or the connections could not be read, as with another transport than TCP.
 */
bool rk_gloo_group_list_waiting(const RkCxxMemory *memory, const RkGlooGroup *group, GArray *ops);
