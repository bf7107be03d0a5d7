/* filter_code.h: the instructions of a filter (recovery/patch_layout.h). */
#pragma once

#include "node/patcher/assembler.h"
#include "node/patcher/patcher.h"

/**
 * Writes @filter, and notes its addresses in @patch. Both a hit that it passes and one that goes
 * through the slot come to the next instruction that is written, with all registers as they were.
 */
void rk_filter_code_emit(RkAssembler *assembler, const RkFilter *filter, RkPatch *patch);
