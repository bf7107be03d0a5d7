/* history_limit.h: why a replay cannot go further back. */
#pragma once

#include "common/model/schema.h"

typedef enum {
    RK_HISTORY_START,       /* The program begins there. */
    RK_HISTORY_CHANGE,      /* The user has changed the rank there. */
    RK_HISTORY_SIGNAL,      /* A signal has come from outside. */
    RK_HISTORY_SYSTEM_CALL, /* One that cannot be repeated. */
    RK_HISTORY_NO_FORK,     /* No checkpoint could be made. */
    RK_HISTORY_THREADS,     /* The rank has started one. There is no history at all. */
    RK_HISTORY_ASTRAY,      /* Run again, the program has not done the same. */
} RkHistoryLimit;

extern const RkEnum rk_history_limit_enum;
