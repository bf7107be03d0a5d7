/* value_text.h: words about values that are needed outside an answer. */
#pragma once

#include "common/protocol/value_messages.h"

/** Returns why data cannot be read, as a clause, or as the debugger's own sentence. */
char *rk_omission_describe(const RkOmission *omission);

/** Returns "x[2].index is not compared: ...", where @path leads from @expression to the data. */
char *rk_omission_describe_part(const char *expression, const char *path,
                                const RkOmission *omission);
