/* certainty.h: how sure Rankle is of what it says. */
#pragma once

#include "common/model/schema.h"

/** Only a proven verdict may end a job. */
typedef enum {
    RK_CERTAINTY_UNKNOWN,
    RK_CERTAINTY_LIKELY,
    RK_CERTAINTY_PROVEN,
} RkCertainty;

extern const RkEnum rk_certainty_enum;

static inline const char *rk_certainty_name(RkCertainty certainty)
{
    return rk_enum_name(&rk_certainty_enum, certainty);
}
