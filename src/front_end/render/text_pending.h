/* text_pending.h: the pending sends and receives, for a person. */
#pragma once

#include "front_end/render/screen.h"

/** Appends a paragraph of a few lines, with those of @culprits first; nothing if there are none. */
void rk_screen_put_pending(RkScreen *screen, const RkReport *report, const RkRankSet *culprits);
