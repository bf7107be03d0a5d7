/* mpi_mistake_text.h: the words for what `rankle check --tool mpi` finds. */
#pragma once

#include "front_end/matching/traced_job.h"

/** Returns the finding's kind, such as "type-mismatch". */
const char *rk_mpi_mistake_kind(const RkMpiMistake *mistake);

char *rk_mpi_mistake_describe(const RkMpiMistake *mistake);

/** Returns the heading of the stack of the other call at @index. */
char *rk_mpi_mistake_label(const RkMpiMistake *mistake, int index);

/** Returns a clause on what was not checked of a rank with @gap, and why. */
const char *rk_trace_gap_describe(RkTraceGap gap);

/** The same for a rank whose messages have no known order. */
const char *rk_trace_describe_unordered(void);

/** Returns a clause on a deadlock in a job whose other threads may call MPI. */
const char *rk_trace_describe_doubtful_deadlock(void);

/** Returns what to tell the user while a job stands still. */
const char *rk_trace_describe_hang(bool is_ended);
