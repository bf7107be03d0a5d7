/* unreached.h: why a report lacks a rank. */
#pragma once

#include "common/model/schema.h"

/** docs/reference/stacks.md, docs/reference/check.md and docs/reference/compare.md explain them. */
typedef enum {
    RK_UNREACHED_NONE,
    RK_UNREACHED_ABSENT,
    RK_UNREACHED_EXITED,
    RK_UNREACHED_STOPPED,
    RK_UNREACHED_TRACED,
    RK_UNREACHED_DENIED,
    RK_UNREACHED_UNINTERRUPTIBLE,
    RK_UNREACHED_TIMEOUT,

    /* The rank's node could not be asked. */
    RK_UNREACHED_LOST_NODE,
    RK_UNREACHED_LOST_AGENT,
    RK_UNREACHED_NO_AGENT,

    /* A checker has not covered the rank. */
    RK_UNREACHED_REFUSED,
    RK_UNREACHED_NO_LOG,
    RK_UNREACHED_CUT_SHORT,
    RK_UNREACHED_UNREADABLE_LOG,

    /* A comparison has left the rank out. */
    RK_UNREACHED_EXTRA_RANKS,
    RK_UNREACHED_NO_PLACE,
    RK_UNREACHED_LATER_RUNS,
    RK_UNREACHED_UNKNOWN_END,
    RK_UNREACHED_NOT_COMPARED,
} RkUnreachedCause;

extern const RkEnum rk_unreached_cause_enum;

static inline const char *rk_unreached_cause_name(RkUnreachedCause cause)
{
    return rk_enum_name(&rk_unreached_cause_enum, cause);
}
