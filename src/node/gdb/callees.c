#include "node/gdb/callees.h"

#include "common/base/text.h"
#include "node/gdb/inferior_commands.h"

#include <string.h>

enum {
    LOOK_AHEAD_BYTES = 128,
};

// Returns what gdb's @verb prints for @expression in the frame @level, or NULL.
static char *ask(RkInferior *inferior, int level, const char *verb, const char *expression)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *command =
                        g_strconcat("with may-call-functions off -- ", verb, " ", expression, NULL),
                    *quoted = rk_mi_quote(command);
    const RkMiCall *call = rk_gdb_send(rk_gdb_of(inferior), batch, NULL,
                                       "-interpreter-exec --thread %d --frame %d console %s",
                                       inferior->thread, level, quoted);
    rk_mi_batch_await(batch);
    return call->error ? NULL : g_strdup(call->console->str);
}

// gdb prints a function, or a pointer to one, as "TYPE 0x1139 <name(int)>".
static const char *name_function(const char *value)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^[{(][^=]*\\)[})] @?0x[0-9a-f]+ <([^(]+).*>$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *name =
        value && g_regex_match(regex, value, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return rk_text_intern(name);
}

RkCallee rk_gdb_evaluate_callee(RkInferior *inferior, int level, const char *expression)
{
    g_autofree char *printed = ask(inferior, level, "output", expression);
    g_autofree char *value = printed ? g_utf8_make_valid(printed, -1) : NULL;
    return (RkCallee){value != NULL, name_function(value)};
}

uint64_t rk_gdb_find_address(RkInferior *inferior, const char *expression)
{
    g_autofree char *pointer = g_strconcat("&", expression, NULL),
                    *value = ask(inferior, inferior->frame, "output", pointer);
    const char *digits = value ? strstr(value, "0x") : NULL;
    return digits ? g_ascii_strtoull(digits, NULL, 16) : 0;
}

bool rk_gdb_is_fortran_array(RkInferior *inferior, const char *name)
{
    g_autofree char *type = ask(inferior, inferior->frame, "whatis", name);
    return type &&
           g_regex_match_simple("\\([-\\d:,*]+\\)$|= character[^(]*$", type, G_REGEX_RAW, 0);
}

bool rk_gdb_has_symbol(RkInferior *inferior, const char *name)
{
    g_autofree char *description = ask(inferior, inferior->frame, "info address", name);
    return description != NULL;
}

uint64_t rk_gdb_find_next_call(RkInferior *inferior, uint64_t address, unsigned n_passed)
{
    g_autoptr(json_t) result = rk_inferior_ask(
        inferior,
        "-data-disassemble --thread %d -s %" G_GUINT64_FORMAT " -e %" G_GUINT64_FORMAT " -- 0",
        inferior->thread, address, address + LOOK_AHEAD_BYTES);
    const json_t *instructions = json_object_get(result, "asm_insns");
    for (size_t i = 0; i < json_array_size(instructions); i++) {
        const char *text = rk_mi_text(json_array_get(instructions, i), "inst");
        if (!text || g_regex_match_simple("^(jmpq?|retq?|b|br)\\b", text, 0, 0)) {
            break;
        }
        if (g_regex_match_simple("^(callq?|bl|blr)\\b", text, 0, 0) && n_passed-- == 0) {
            return rk_mi_number(json_array_get(instructions, i), "address");
        }
    }
    return 0;
}
