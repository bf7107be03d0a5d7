/* step_roles.h: what `step` does with a function that it has entered. Pure functions of its name.
 */
#pragma once

#include "common/model/frame.h"
#include "node/symbols/statement.h"

typedef enum {
    RK_STEP_GOAL,    /* The user's own code. */
    RK_STEP_LEAF,    /* It does work of its own, and is run to its end. */
    RK_STEP_PASSAGE, /* It carries a call, and is stepped through. */
    RK_STEP_HANDOFF, /* It gives work to another thread. */
    RK_STEP_JUMP,    /* It has no lines, and calls the function that is one of its arguments. */
} RkStepRole;

RkStepRole rk_step_role(const RkFrame *frame);

/**
 * Returns a C++ expression for the address that @function, just entered with @argument as its
 * first, is going to call; or NULL. It gives 0 if that is not certain.
 */
char *rk_step_shortcut(const char *function, const char *argument);

/** Returns which argument, from 0, the RK_STEP_JUMP @function calls. */
unsigned rk_step_jump_argument(const char *function);

/**
 * Tests whether the user's @function only serves the calls that are written in @statement, as a
 * smart pointer's operator or an argument's copy constructor does.
 */
bool rk_step_is_incidental(const char *function, const RkStatement *statement);

/** Tests whether @function is a lambda's or another object's operator(). */
bool rk_function_is_call_operator(const char *function);
