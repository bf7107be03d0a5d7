/* role_cache.h: remembers what has been concluded from a frame's names. That takes hundreds of
 * comparisons, and a large report has the same few functions a million times. */
#pragma once

#include "common/model/frame.h"

/**
 * Returns @classify(@frame), which must always be the same function, and may depend only on the
 * frame's function, file, module and language, and on whether it is glue or a signal's.
 */
unsigned rk_role_cache_obtain(const RkFrame *frame, unsigned (*classify)(const RkFrame *frame));
