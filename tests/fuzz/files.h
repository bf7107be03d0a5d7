/* files.h: what the targets that make a report share. */
#pragma once

#include "common/model/report.h"

/** Renders @report, which may be NULL, in each format. */
void fuzz_render(const RkReport *report);
