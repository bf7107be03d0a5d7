/* text_examination.h: the text of a report of `rankle doctor`. */
#pragma once

#include "front_end/render/screen.h"

void rk_screen_put_examination(RkScreen *screen, const RkReport *report);
