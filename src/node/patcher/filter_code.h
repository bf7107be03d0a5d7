/* filter_code.h: the instructions of a filter (recovery/patch_layout.h). */
#pragma once

#include "node/patcher/assembler.h"
#include "node/patcher/patcher.h"

#define RK_CALLED_ENTRY_BYTES 5

/**
 * Writes @filter, and notes its addresses in @patch. Both a hit that it passes and one that goes
 * through the slot come to the next instruction that is written, with all registers as they were.
 *
 * With @is_called it can also be entered by a call, RK_CALLED_ENTRY_BYTES before its entry.
 */
void rk_filter_code_emit(RkAssembler *assembler, const RkFilter *filter, bool is_called,
                         RkPatch *patch);
