/* app_requests.h: asks the ranks of one application. The user can interrupt that. */
#pragma once

#include "front_end/session/selection.h"

/** Sends the request @body, a struct of @schema, to @ranks, and adds what they answer. */
void rk_app_ask(RkApp *app, const RkRankSet *ranks, const RkSchema *schema, const void *body,
                RkAnswers *answers);

/** The same for the ranks of @part, and as @use says for its threads. */
void rk_app_ask_threads(const RkAppRanks *part, RkThreadUse use, const RkSchema *schema,
                        const void *body, RkAnswers *answers);

/** Like rk_app_ask() for @ranks that have ended. Those whose debugger has gone get an RkNotice. */
void rk_app_ask_ended(RkApp *app, const RkRankSet *ranks, const RkSchema *schema, const void *body,
                      RkAnswers *answers);

/** Like rk_app_ask(), but it cannot be interrupted. With no @ranks it goes to every node. */
void rk_app_ask_to_leave(RkApp *app, const RkRankSet *ranks, const RkSchema *schema,
                         const void *body, RkAnswers *answers);

/** Samples the stacks of those of @ranks that are live, and returns the concluded report. */
RkReport *rk_app_sample(RkApp *app, const RkRankSet *ranks, bool is_complete, GError **error);

/** Adds to that @report the variables of its culprits. */
void rk_app_add_variables(RkApp *app, RkReport *report);

/** The same as rk_app_sample() for a task that is cancelled by its owner, and not by the user. */
RkReport *rk_app_sample_in_task(RkApp *app, const RkRankSet *ranks, bool is_complete,
                                GError **error);
