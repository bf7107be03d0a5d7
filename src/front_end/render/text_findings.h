/* text_findings.h: a checker's findings for a person. */
#pragma once

#include "front_end/render/screen.h"

void rk_screen_put_findings(RkScreen *screen, const RkReport *report);
