/* comms.h: communicators, and windows and files, which are like communicators of their own. */
#pragma once

#include "rank/mpi_check/call.h"
#include "rank/mpi_check/table.h"

/** What a window's synchronisation calls have left open. */
typedef struct {
    bool is_fenced, is_locked_all, is_started, is_posted;
    bool is_dynamic;
    int n_locked;
    uint32_t site;          /* Of the last synchronisation, or of the window's creation. */
    uint32_t unfenced_site; /* Of a transfer that only the next fence completes; or 0. */
} RkEpochs;

typedef struct {
    int world_rank;
    bool is_locked, is_started; /* In a window. */
} RkPeer;

struct RkComm {
    RkShared shared; /* Its array holds the peers. */
    uint64_t id;     /* 0 if its calls are not traced. */
    uint64_t n_collectives;
    int rank;
    int n_peers; /* The ranks that a call may name. */
    RkPeer *peers;
    bool is_inter;
    int n_members;  /* Of both groups. */
    int first_peer; /* The position of peer 0 among those. */
    RkEpochs epochs;
};

/** Notes MPI_COMM_WORLD and MPI_COMM_SELF. */
void rk_comms_start(void);

/** Gives @handle, which @call has made, its details. Returns them, or NULL. */
RkComm *rk_comms_add(RkMpiCall *call, char kind, RkWord handle);

/** Notes that the program has freed @comm. */
void rk_comms_end(const RkComm *comm);
