/* printed_values.h: compares what the debugger prints of a variable in two runs, without reading
 * its memory. Each function takes the variable's answers, which are RkValues or errors. */
#pragma once

#include "common/protocol/answers.h"

/**
 * Returns a text that is equal for two runs if each rank prints the same in both, or if all their
 * ranks do. Addresses are ignored, since they differ between any two runs. With @has_format,
 * as after /x, any number may read like an address, and so nothing is ignored.
 */
char *rk_printed_values_digest(const RkAnswers *values, bool has_format);

/** Tests whether each rank has a value, of which the debugger has printed every part. */
bool rk_printed_values_are_whole(const RkAnswers *values);
