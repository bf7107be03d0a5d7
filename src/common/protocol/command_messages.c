#include "common/protocol/command_messages.h"

const RkSchema rk_debugger_text_schema =
    RK_SCHEMA(DebuggerText, RK_FIELD(RkDebuggerText, text, STRING, .required = true));

const RkSchema *const rk_command_answers[] = {&rk_debugger_text_schema, NULL};
