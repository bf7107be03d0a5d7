/* group_waits.h: which operation of its process groups each rank waits in, and for whom. Everything
 * here points into the report and the ledgers, which must outlive it. */
#pragma once

#include "front_end/verdict/group_meetings.h"
#include "front_end/verdict/group_threads.h"
#include "front_end/verdict/wait_history.h"

typedef struct {
    uint32_t rank;
    const RkGroupOp *op;
    const RkJobGroup *group;
    const RkMeeting *meeting; /* Of a collective; else NULL. */
    /* Of a send or receive: the peer's operation in the opposite direction, or NULL. */
    const RkGroupOp *counterpart;
    bool is_matched; /* That has the same tag, and nothing keeps it from running. */
} RkGroupWait;

typedef struct {
    const RkRankLedger *record; /* Or NULL. */
    RkGroupThreads threads;
    RkGroupWait *waits;
    uint32_t n_waits;
    bool needs_all; /* It goes on only once all its waits have ended, and not with any one. */
    bool gave_up;   /* The operation of its first wait has failed, or the rank has failed by it. */
    /* RkGroupWait, or NULL: gloo's pending collectives but the only one that it waits for. When one
     * ends, a thread of gloo's runs the callbacks of its future, which may make any call. */
    GArray *background;

    int64_t idle_us; /* For how long its record has not changed; -1 if that is not known. */
    bool has_lasted; /* That is longer than a moment. */
    bool keeps_pace; /* That is no longer than is usual between its collectives. */
} RkGroupRank;

typedef struct {
    uint32_t size; /* 0 if no rank has a record. */
    RkGroupRank *ranks;
    RkMeetings *meetings;
    bool has_stacks;
} RkGroupWaits;

/**
 * Takes each rank's record from @report, or else from @history. With no @report, every rank is
 * supposed to wait for all its pending operations.
 */
RkGroupWaits *rk_group_waits_new(const RkReport *report, const RkWaitHistory *history,
                                 uint32_t size);
void rk_group_waits_free(RkGroupWaits *waits);

/** Returns @rank's entry, or NULL if it has no record. */
const RkGroupRank *rk_group_rank(const RkGroupWaits *waits, uint32_t rank);

/** Returns the wait of @rank that best explains why it stands still; or NULL if it has none. */
const RkGroupWait *rk_group_wait_of(const RkGroupWaits *waits, uint32_t rank);

/** Tests whether @wait is for ranks that are known, and not for an operation that is under way. */
bool rk_group_wait_lacks_ranks(const RkGroupWait *wait);

/** Returns the line that enqueued the operation of @wait, or NULL. */
const RkFrame *rk_group_wait_place(const RkGroupWaits *waits, const RkGroupWait *wait);

/** Tests whether @rank has ended or is about to, without an exception. */
bool rk_group_rank_has_left(const RkGroupWaits *waits, uint32_t rank);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkGroupWaits, rk_group_waits_free)
