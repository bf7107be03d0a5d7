/* float_text.h: the words for the arithmetic that has made a NaN or an infinity. */
#pragma once

#include "common/model/report.h"

/** Appends lines such as "NaN from 0 / 0", each after a newline. @hit may be NULL. */
void rk_float_hit_append(GString *text, const RkFloatHit *hit);

/** Gives its message to each finding in @report that has arithmetic. */
void rk_float_findings_word(RkReport *report);
