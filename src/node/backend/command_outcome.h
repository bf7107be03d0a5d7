/* command_outcome.h: what one of the user's commands has printed so far in one rank. */
#pragma once

#include "common/protocol/command_messages.h"
#include "node/backend/backend.h"

typedef struct {
    RkInferior *inferior;
    RkCommandOutput printed;
    size_t n_bytes;         /* Of the debugger's text in that. */
    bool has_failed;        /* Then nothing more is run in the rank. The first note says why. */
    bool has_changed_frame; /* As `return` does. */
} RkOutcome;

/** Returns a list with an empty RkOutcome for each of @inferiors. */
GPtrArray *rk_outcomes_new(const GPtrArray *inferiors);

/** Returns a list that does not own its items: those of @outcomes that have not failed. */
GPtrArray *rk_outcomes_list_sound(const GPtrArray *outcomes);

GPtrArray *rk_outcomes_list_inferiors(const GPtrArray *outcomes);

/** Adds the debugger's own @text to the output. */
void rk_outcome_print(RkOutcome *outcome, const char *text);

/** Adds a copy of @remark to the output. */
void rk_outcome_remark(RkOutcome *outcome, RkCommandRemark remark);

/** Adds a copy of @note, which is shown after the output. */
void rk_outcome_note(RkOutcome *outcome, RkCommandRemark note);

/** Makes @outcome fail for @cause, unless it has failed already. @outcome may be NULL. */
void rk_outcome_fail(RkOutcome *outcome, RkCommandRemark cause);
void rk_outcomes_fail(const GPtrArray *outcomes, RkCommandRemark cause);

/** Returns why @outcome has failed. */
const RkCommandRemark *rk_outcome_cause(const RkOutcome *outcome);

/** Returns the debugger's own words in @outcome, with its error on a line after its output. */
char *rk_outcome_join_text(const RkOutcome *outcome);

/** Tests whether all of @outcome is the debugger's own words. */
bool rk_outcome_is_plain(const RkOutcome *outcome);

/** Returns a remark of @kind that borrows @subject. */
static inline RkCommandRemark rk_remark(RkRemarkKind kind, const char *subject)
{
    return (RkCommandRemark){kind, (char *)subject};
}
