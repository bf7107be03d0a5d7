/* flight_record.h: makes a ledger's tables of process groups from what PyTorch's flight recorder
 * holds, whether that was read from a rank's memory or from a dump. */
#pragma once

#include "common/model/rank_ledger.h"

/** The tensors that go into an operation, or that come out of it. */
typedef struct {
    size_t n_tensors;
    const int64_t *n_dimensions; /* Of each tensor. */
    const int64_t *sizes;        /* Of all their dimensions, one tensor after another. */
} RkFlightShapes;

/** One entry. The fields are named as in a dump, and nothing in them is trusted. */
typedef struct {
    uint64_t pg_id;
    const char *pg_name, *pg_description;
    const char *profiling_name; /* "nccl:all_reduce", "nccl:send 0->3". */
    int64_t collective_seq_id, p2p_seq_id;
    bool is_p2p, retired;
    bool is_completed; /* Its state is "completed". */
    RkFlightShapes inputs, outputs;
    const char *dtype; /* Of the first tensor, by its name in C++: "Float". Or NULL. */
    int64_t time_created_ns, time_discovered_completed_ns, timeout_ms;
    const char *thread_name; /* Or NULL. */
    uint32_t site;
} RkFlightEntry;

typedef struct RkFlightRecord RkFlightRecord;

/** Begins to fill the group tables of @ledger, whose rank and size are set. */
RkFlightRecord *rk_flight_record_new(RkRankLedger *ledger);

/** Tells the @count members of the group @name, in the order of their ranks within it. Call it
 * before any entry. A group that the rank is not in, or with impossible members, is ignored. */
void rk_flight_record_add_members(RkFlightRecord *record, const char *name, const uint32_t *members,
                                  size_t count);

/** Returns the group, which is added if it is new. The pointer holds until the next call. */
RkGroup *rk_flight_record_obtain_group(RkFlightRecord *record, const char *name,
                                       RkGroupBackend backend);

/** Adds @entry, and keeps nothing of it. Entries come oldest first. */
void rk_flight_record_add_entry(RkFlightRecord *record, const RkFlightEntry *entry);

/**
 * Works out which operations are pending and each group's counts, and frees @record. Of a group's
 * operations that are over only the last @kept stay. @has_lost_entries if older ones than the first
 * have been overwritten or were left out.
 */
void rk_flight_record_finish(RkFlightRecord *record, bool has_lost_entries, size_t kept);
