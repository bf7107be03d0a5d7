/* command_text.c: the words for the answers of command_messages.h. */
#include "common/protocol/command_messages.h"
#include "front_end/render/wording.h"

static void describe_debugger_text(const void *body, GString *text)
{
    g_string_append(text, ((const RkDebuggerText *)body)->text);
}

const RkWording rk_command_wordings[] = {
    {&rk_debugger_text_schema, describe_debugger_text},
    {NULL},
};
