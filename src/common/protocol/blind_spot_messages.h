/* blind_spot_messages.h: a part of a rank that passes the rank's breakpoints without stopping. */
#pragma once

#include "common/model/schema.h"

typedef enum {
    RK_BLIND_SPOT_RAW_THREAD,      /* Python's _thread has started it, at the place in detail. */
    RK_BLIND_SPOT_SUBINTERPRETER,  /* It has run before the place in detail. */
    RK_BLIND_SPOT_SURPLUS_WORKER,  /* A child past the number in detail. */
    RK_BLIND_SPOT_GPU_WORKER,      /* A GPU's debugger follows no child. */
    RK_BLIND_SPOT_UNTRACED_WORKER, /* A child in a job that was attached to. Only for Python. */
} RkBlindSpotKind;

/** Comes in the log, once for each rank and kind. */
typedef struct {
    RkBlindSpotKind kind;
    char *detail; /* May be NULL. */
} RkBlindSpot;

extern const RkSchema rk_blind_spot_schema;
