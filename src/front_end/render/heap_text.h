/* heap_text.h: the words for the findings of the tool heap, and for the command `heap`. */
#pragma once

#include "common/model/report.h"

/** Gives their messages to the tool's findings in @report. */
void rk_heap_findings_word(RkReport *report);
