#include "node/gdb/callees.h"

#include "common/base/text.h"
#include "node/gdb/inferior_commands.h"

#include <string.h>

enum {
    LOOK_AHEAD_BYTES = 144,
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

// @text is for x86-64, in either syntax, or for AArch64.
static RkInstruction parse_instruction(const char *text, uint64_t address, uint64_t next)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^(?:(?:bnd|notrack|repz?|addr32|data16|rex\\.W|cs|ds) +)*(\\S+)\\s*"
                             "(?:(?:[wx]\\w+, )?(?:#\\w+, )?(0x[[:xdigit:]]+)(?:\\s|$))?",
                             text, G_REGEX_RAW, 0);
    const char *mnemonic = parts[0] ? parts[1] : NULL, *operand = mnemonic ? parts[2] : NULL;
    bool goes_on = !rk_text_matches(mnemonic, "jmp jmpq ret* b br braa* brab*");
    bool jumps = rk_text_matches(mnemonic, "j* loop* b b.* cbz cbnz tbz tbnz");
    return (RkInstruction){
        address, goes_on ? next : 0,
        jumps && rk_text_matches(operand, "0x*") ? g_ascii_strtoull(operand, NULL, 16) : 0,
        rk_text_matches(mnemonic, "call callq bl blr*")};
}

GArray *rk_gdb_list_instructions(RkInferior *inferior, uint64_t address)
{
    g_autoptr(json_t) result = rk_inferior_ask(
        inferior,
        "-data-disassemble --thread %d -s %" G_GUINT64_FORMAT " -e %" G_GUINT64_FORMAT " -- 0",
        inferior->thread, address, address + LOOK_AHEAD_BYTES);
    const json_t *listed = json_object_get(result, "asm_insns");
    GArray *instructions = g_array_new(false, false, sizeof(RkInstruction));
    // The last one only tells where the one before it ends.
    for (size_t i = 1; i < json_array_size(listed); i++) {
        const json_t *one = json_array_get(listed, i - 1);
        const char *text = rk_mi_text(one, "inst");
        RkInstruction instruction =
            parse_instruction(text ? text : "", rk_mi_number(one, "address"),
                              rk_mi_number(json_array_get(listed, i), "address"));
        g_array_append_val(instructions, instruction);
    }
    return instructions;
}
