/* content_text.h: the words for what a value holds beyond its printed form. */
#pragma once

#include "common/protocol/content_messages.h"

/** Appends "float32[2][3] on cpu, min 0, max 1.5, 1 NaN". */
void rk_array_summary_describe(const RkArraySummary *summary, GString *text);

/** Appends what follows a printed value, if anything. Contents that differ get different words. */
void rk_content_describe(const RkContent *content, GString *text);
