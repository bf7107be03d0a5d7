/* value_text.h: the short text of a simple value, as a report shows it. */
#pragma once

#include "node/symbols/value.h"

typedef enum {
    RK_VALUE_NOT_SIMPLE, /* A struct, a C array or the like. There is no text. */
    RK_VALUE_SHOWN,
    RK_VALUE_EXTENT, /* Only the bounds or the size of an array are shown. */
    RK_VALUE_LOST,   /* The text says why there is no value. */
} RkValueOutcome;

/** Sets @text for @value. Its @name decides whether a string may be shown. One that is cut short
 * is followed by its checksum, as for rk_frame_set_locals(). */
RkValueOutcome rk_value_format(RkFrameState *state, RkValue value, const char *name, GString *text);
