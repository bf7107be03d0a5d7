/* hit_evaluation.h: evaluates a condition or a traced expression while other threads run.
 *
 * gdb gives up a call of the program's function as soon as any other thread of any of its inferiors
 * stops, and leaves the caller running inside the function. So expressions are evaluated with calls
 * turned off, and one that turns out to need them is evaluated with the other threads paused. */
#pragma once

#include "node/backend/breakpoint_ops.h"

/* See backend/breakpoint_ops.h. */
RkEvaluation *rk_hit_evaluation_begin(RkInferior *inferior, int thread, int level,
                                      RkEvaluationKind kind, const char *expression);
RkEvaluationResult rk_hit_evaluation_finish(RkEvaluation *evaluation);

/**
 * Returns what gdb was given for the negation of @condition, which has been evaluated where @thread
 * stands; or NULL if that text would not serve at the next hit.
 */
char *rk_hit_evaluation_find_negation(RkInferior *inferior, int thread, const char *condition);
