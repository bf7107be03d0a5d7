/* core_choice.h: which ranks' cores are worth their space. */
#pragma once

#include "common/model/report.h"

/** Returns at most @limit ranks, as uint32_t: a culprit, then one for each other main stack. */
GArray *rk_choose_core_ranks(const RkReport *report, uint32_t limit);
