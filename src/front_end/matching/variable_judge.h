/* variable_judge.h: holds a buffer against the size and the type of the variable that it is in. */
#pragma once

#include "front_end/matching/mistakes.h"
#include "node/doctor/binary.h"

typedef struct RkVariableJudge RkVariableJudge;

/** @binaries must outlive it. */
RkVariableJudge *rk_variable_judge_new(RkBinaryCache *binaries);
void rk_variable_judge_free(RkVariableJudge *judge);

/** Tests whether @use is a mistake, and then fills in all of @mistake but its calls. */
bool rk_variable_judge_objects(RkVariableJudge *judge, const RkTraceVariableUse *use,
                               RkMpiMistake *mistake);

/** The same for a block of the heap. @mistake must have its own site. */
bool rk_variable_judge_objects_to_block(RkVariableJudge *judge, const RkTraceHeapUse *use,
                                        RkMpiMistake *mistake);
