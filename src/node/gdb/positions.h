/* positions.h: where `x`, `list`, `search` and `info line` go on from, for each rank.
 *
 * gdb has one position for all of its inferiors. So a command is preceded by a silent one that
 * restores the rank's position, and the new position is read afterwards. */
#pragma once

#include "node/gdb/inferior_commands.h"

/** Restores the position in memory. Does not wait. */
void rk_position_restore_memory(RkInferior *inferior);

/** Asks for the position in memory. rk_position_take_memory() takes the call once it is done. */
RkMiCall *rk_position_ask_memory(RkInferior *inferior, RkMiBatch *batch);
void rk_position_take_memory(const RkMiCall *call);

/** Notes the format in the @arguments of `x`. Returns them with what they leave to the rank's
 * position, or NULL if they need that position and there is none. */
char *rk_position_complete_examine(RkInferior *inferior, const char *arguments);

/** Restores the position in the source. Does not wait. */
void rk_position_restore_source(RkInferior *inferior);

/** Asks which file gdb has listed. rk_position_take_source() takes the call and the @listing. */
RkMiCall *rk_position_ask_source(RkInferior *inferior, RkMiBatch *batch);
void rk_position_take_source(const RkMiCall *call, const char *listing);

/** Returns the location that `info line` describes if it is given none. */
char *rk_position_find_info_line(const RkInferior *inferior);

/** Notes the line that gdb's @output from `info line` describes. */
void rk_position_take_info_line(RkInferior *inferior, const char *output);
