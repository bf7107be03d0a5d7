/* filter_block.h: the agent's side of the memory that it shares with a process's filters
 * (recovery/patch_layout.h): their counts, their traces and the guard of a step. */
#pragma once

#include "node/control/trace_log.h"
#include "node/patcher/patcher.h"

/** Maps the block that @reply names, in place of any earlier one. Returns false if it cannot. */
bool rk_filter_block_open(RkInferior *inferior, const RkPatchReply *reply);

/**
 * Gives the @action of the breakpoint @number its place among the ignore counts, or its tag. A
 * tracepoint that the filter logs has a @format with that number, and others one with 0.
 */
void rk_filter_block_enter(RkInferior *inferior, uint32_t number, const RkTraceFormat *format,
                           RkFilterAction *action);

/** Has the passes of the filter with this @index count for the breakpoint @number. */
void rk_filter_block_count_passes(RkInferior *inferior, uint32_t number, uint32_t index);

/** Tests whether a filter has dealt with the hit that gdb reports for @thread. */
bool rk_filter_block_has_passed(RkInferior *inferior, int thread);

/** Logs what the filters have traced. */
void rk_filter_block_read_traces(RkInferior *inferior);

/** Returns when that is to be done next, or INT64_MAX. */
int64_t rk_filter_block_due_us(const RkInferior *inferior);

/** Tests whether hits must wait until the front end has taken the traces that it has been sent. */
bool rk_filter_block_holds_hits(const RkInferior *inferior);
void rk_filter_block_note_traces_taken(RkInferior *inferior);

/**
 * Brings the hits and the ignore counts of the rank's breakpoints up to date. Until they are handed
 * back, the filters ignore no hit themselves.
 */
void rk_filter_block_take_counts(RkInferior *inferior);
void rk_filter_block_hand_counts_back(RkInferior *inferior);

/** Does that, adds up the passes too, and forgets all actions. No filter may be running. */
void rk_filter_block_close_actions(RkInferior *inferior);

/** No hit is passed in a frame whose CFA is from @start to before @end. */
void rk_filter_block_set_guard(RkInferior *inferior, uint64_t start, uint64_t end);

/** While @is_bypassed, no hit is passed whatever the guard is. */
void rk_filter_block_bypass(RkInferior *inferior, bool is_bypassed);
