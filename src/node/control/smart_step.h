/* smart_step.h: one step of the user's, made of as many of gdb's as it takes to reach the user's
 * code.
 *
 * At each stop the frames inside the one where it began are given their roles (step_roles.h), from
 * the outside in. The first that is no passage decides what is done next. */
#pragma once

#include "node/control/line_calls.h"
#include "node/control/stop_round.h"

typedef struct RkSmartStep {
    RkFrame origin;
    RkStatement statement;
    RkCallChoice choice;
    size_t depth;  /* The number of frames from the origin outwards. */
    size_t hidden; /* As many lie outside the function that a jump has led to; or 0. */
    size_t last_depth;
    enum {
        RK_SMART_STEP_INWARDS,
        RK_SMART_STEP_JUMPING,   /* To the function that it is to look at next. */
        RK_SMART_STEP_OUTWARDS,  /* Out of glue, to the nearest of the user's frames. */
        RK_SMART_STEP_IN_PYTHON, /* It runs until the hook reports, or a door is hit. */
    } phase;
    uint32_t n_stops;
    const char *remark; /* For its end. Interned. */
} RkSmartStep;

/** Prepares for `step NAME` from the selected frame; @name may be "". The caller resumes. */
void rk_smart_step_begin(RkInferior *inferior, const char *name);

/** The same for a motion that the hook makes. With @enters, it may enter an extension. */
void rk_smart_step_begin_in_python(RkInferior *inferior, bool enters, const char *name);

/** Takes the selected thread on from gdb's @frame, in which a step has ended with @remark. Returns
 * false if that is no glue, or none of the user's code is further out. */
bool rk_smart_step_leave_glue(RkInferior *inferior, const json_t *frame, const char *remark);

/** Takes the selected thread from the hook to the function at @address, which it is about to call.
 */
void rk_smart_step_enter(RkInferior *inferior, uint64_t address);

/** Goes on after the selected thread has stopped with @event, or ends the step. */
void rk_smart_step_go_on(RkStopRound *pass, RkInferior *inferior, const json_t *event);

/** Forgets @inferior's walk, if it has one. */
void rk_smart_step_end(RkInferior *inferior);

void rk_smart_step_free(RkSmartStep *walk);
