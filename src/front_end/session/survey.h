/* survey.h: reads the stacks and the locals of a whole application, for a record of the session.
 *
 * Nothing here runs code in a rank, or changes what is selected, or enters a history. */
#pragma once

#include "front_end/session/session.h"

/**
 * Returns the concluded report on @app's live ranks, whose frames have their simple variables. If
 * the session is over, the nodes still get some seconds.
 */
RkReport *rk_app_survey(RkApp *app, GError **error);

/** The variables of the ranks that have stopped on one line. */
typedef struct {
    RkRankSet *ranks;
    const RkFrame *frame; /* In the report. */
    GPtrArray *variables; /* RkVariable */
} RkStopLocals;

/**
 * Returns the RkStopLocals, with arrays and structs, for the first few lines on which ranks of @app
 * stand in native code. Python would have to run to show its objects, so of its frames there is
 * only what @report, which is from rk_app_survey(), has read from memory.
 */
GArray *rk_app_list_stop_locals(RkApp *app, const RkReport *report);
