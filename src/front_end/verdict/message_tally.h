/* message_tally.h: compares what all ranks have sent with what they have received and posted. */
#pragma once

#include "common/model/rank_state.h"

/**
 * Whether the counts show an operation's other side. Higher values are stronger evidence that it is
 * stuck.
 */
typedef enum {
    RK_MATCH_UNKNOWN, /* The counts are missing or not exact. */
    RK_MATCH_FOUND,   /* Its other side exists, or may. */
    RK_MATCH_MISSING, /* It has no other side, though MPI may complete it without one. */
    RK_MATCH_NEEDED,  /* It has no other side, and cannot complete without one. */
} RkMatch;

/** Messages with one envelope that were sent, and for which no receive is posted. */
typedef struct {
    uint64_t comm;
    uint32_t sender, receiver;
    int32_t tag;
    int64_t count;
} RkStray;

typedef struct RkMessageTally RkMessageTally;

/** Adds up the ledgers of the @size @ranks, which must be valid and of that size. */
RkMessageTally *rk_message_tally_new(const RkRankState *ranks, uint32_t size);
void rk_message_tally_free(RkMessageTally *tally);

/**
 * Matches a send, receive or probe of @rank, supposing that both sides counted exactly. Pass each
 * receive once, in the order of posting: an earlier one takes the message.
 */
RkMatch rk_message_tally_match(RkMessageTally *tally, uint32_t rank, const RkMpiOperation *op);

/** Returns all RkStray, by sender. */
const GArray *rk_message_tally_strays(const RkMessageTally *tally);

/** Returns a stray that receive @op of @rank would take but for its tag or communicator, or NULL.
 */
const RkStray *rk_message_tally_near_miss(const RkMessageTally *tally, uint32_t rank,
                                          const RkMpiOperation *op);

/** Adds up the channels of @ledger, which may be NULL, on @comm with @tag, to and from @peer or
 * RK_ANY. */
RkChannel rk_ledger_count_messages(const RkRankLedger *ledger, uint64_t comm, int32_t peer,
                                   int32_t tag);

/** Returns the oldest send of @stray from its @sender's ledger, or NULL if that is forgotten. */
const RkMpiOperation *rk_stray_find_send(const RkStray *stray, const RkRankLedger *sender);
