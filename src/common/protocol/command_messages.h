/* command_messages.h: requests and answers about gdb's own commands. */
#pragma once

#include "common/model/schema.h"

/** Words of the debugger's own, or of Python's: a command's output, or why it has failed. */
typedef struct {
    char *text;
} RkDebuggerText;

extern const RkSchema rk_debugger_text_schema;

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_command_answers[];
