/* group_meetings.h: one collective of a process group, as all its members' records show it. */
#pragma once

#include "front_end/verdict/group_calls.h"

typedef struct {
    const RkGroup *group; /* As one member has it. */
    RkRankSet *members;   /* Empty if they are not known. */
    GHashTable *meetings; /* By number. */
} RkJobGroup;

/** Members whose calls agree. */
typedef struct {
    const RkGroupOp *op; /* That of @rank, one of them. */
    uint32_t rank;
    RkRankSet *ranks;
} RkMeetingSide;

typedef struct {
    const RkJobGroup *group;
    int64_t number;
    GPtrArray *sides; /* RkMeetingSide, largest first. More than one is a mismatch. */

    /* The members that the others wait for. */
    RkRankSet *lacking;
    /* Of those, the ones that have enqueued it: under NCCL behind an operation that is not over, or
     * only after another member's timeout. */
    RkRankSet *behind, *late;
    RkRankSet *finished; /* Those known to have completed it. */
    bool is_exact;       /* Each of @lacking has a count that a proof may rest on. */
} RkMeeting;

typedef struct RkMeetings RkMeetings;

/** Borrows the @size @records, by rank, of which any may be NULL. */
RkMeetings *rk_meetings_new(const RkRankLedger *const *records, uint32_t size);
void rk_meetings_free(RkMeetings *meetings);

/** Returns the group of @op in @record, or NULL if the record lacks it. */
const RkJobGroup *rk_meetings_group(RkMeetings *meetings, const RkRankLedger *record,
                                    const RkGroupOp *op);

/** Returns the collective @number of @group. The first call takes time linear in its members. */
const RkMeeting *rk_meetings_obtain(RkMeetings *meetings, const RkJobGroup *group, int64_t number);

/** Returns the oldest operation that @rank has given to NCCL and that has not completed, or NULL.
 * Its GPU is taken to run the operations in the order of their enqueueing. */
const RkGroupOp *rk_meetings_running(const RkMeetings *meetings, uint32_t rank);

static inline bool rk_meeting_is_mismatch(const RkMeeting *meeting)
{
    return meeting && meeting->sides->len > 1;
}

static inline bool rk_group_op_is_open(const RkGroupOp *op)
{
    return op->state == RK_GROUP_OP_PENDING || op->state == RK_GROUP_OP_FAILED;
}
