/* answer_facts.h: the facts that several types of answer share, read from whichever body one has.
 */
#pragma once

#include "common/protocol/answers.h"
#include "common/protocol/run_messages.h"

/** A set of RkRunStates. A rank that is being attached to counts as running. */
typedef enum {
    RK_IS_RUNNING = 1 << RK_ATTACHING | 1 << RK_RUNNING,
    RK_IS_STOPPED = 1 << RK_STOPPED,
    RK_IS_ENDED = 1 << RK_ENDED,
    RK_IS_RELEASED = 1 << RK_RELEASED,
    RK_IS_LOST = 1 << RK_LOST,
    RK_IS_LIVE = RK_IS_STOPPED | RK_IS_RUNNING,
    RK_IS_ANY = RK_IS_LIVE | RK_IS_ENDED | RK_IS_RELEASED | RK_IS_LOST,
} RkRunStateMask;

static inline RkRunStateMask rk_states_of(RkRunState state)
{
    return state <= RK_RUNNING ? RK_IS_RUNNING : 1U << state;
}

/** What does not apply is NULL, 0 or false. */
typedef struct {
    bool has_state;
    RkRunState state; /* That the ranks are in now. */
    const char *file; /* Interned. Where the ranks are, or where a breakpoint has been placed. */
    uint32_t line;
    uint32_t breakpoint; /* That the ranks have stopped at; without a state, that has been set. */
    bool is_pending;     /* That breakpoint has no place yet. */
    /* Where a warp has stopped, if it has run on past the fault at the place above. Interned. */
    const char *warp_file;
    uint32_t warp_line;
} RkAnswerFacts;

RkAnswerFacts rk_answer_facts(const RkAnswer *answer);

/** Tests whether @answer says that its ranks are now in one of @states. */
bool rk_answer_has_state(const RkAnswer *answer, RkRunStateMask states);

/** Tests whether @answer has one or more hits of a tracepoint. */
bool rk_answer_is_trace(const RkAnswer *answer);
