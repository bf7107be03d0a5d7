/* rank_state.h: a rank's ledger, and what its node has seen of the rank over the last rounds. */
#pragma once

#include "common/model/rank_ledger.h"

/** A proof needs the stuck ranks to have stood still together for this long. */
#define RK_PROOF_WAIT_US (1400 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    const RkRankLedger *ledger; /* NULL if the last round had none. */
    bool still;                 /* The copy is whole, and the one before had the same progress. */
    bool polling;               /* Its count of failed tests has risen lately. */
    bool busy;                  /* It has used a processor lately. */
    int64_t still_us;           /* For how long it has made no progress. */
    int64_t ran_us;             /* How much of that time it could run. */
    bool settled; /* It has been still, and as it is now, for as long as a proof needs. */
} RkRankState;
