/* survey.h: reads the stacks and the locals of a whole application, for a record of the session.
 *
 * Nothing here runs the program's code, or changes what is selected, or enters a history. */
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
 * are stopped. @report is from rk_app_survey().
 */
GArray *rk_app_list_stop_locals(RkApp *app, const RkReport *report);
