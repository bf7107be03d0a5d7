/* The calls of the callee in the machine code are paired with its CALL statements in the source, by
 * the lines of the code around them. An optimiser moves code, so there a pairing counts only if it
 * explains every statement. */
#include "node/symbols/head_line.h"

#include "common/base/scoped.h"
#include "node/symbols/callee.h"
#include "node/symbols/fortran_calls.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 64,
    MAX_CODE_BYTES = 1 << 20,
    NONE = -1,
};

// A call instruction that has the head's line.
typedef struct {
    uint64_t return_address;
    uint32_t before, after; // The lines of the nearest code on either side that has its own; or 0.
    size_t stretch;         // Equal for calls that have no such code between them.
    int statement;          // An index into Pairing.statements, or NONE.
} Call;

typedef struct {
    RkModule *module;
    const RkFrame *frame;
    uint64_t bias; // From the DWARF's addresses to the module's.
    uint64_t target;
    uint32_t end;       // The procedure's last line.
    GArray *statements; // RkFortranCall: those that no call with a line of its own belongs to.
    GArray *calls;      // Call, by address.
    GArray *lines;      // uint32_t: every line of the procedure that has code.
} Pairing;

// Returns the line of the head of the innermost procedure at @address, which may be inlined.
static int find_head(Dwarf_Die *scope, uint64_t address, int depth)
{
    Dwarf_Die die;
    int line = 0;
    for (int more = dwarf_child(scope, &die); more == 0 && !line && depth < MAX_NESTING;
         more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_lexical_block ||
            (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0)) {
            line = find_head(&die, address, depth + 1);
        }
    }
    if (!line && dwarf_tag(scope) != DW_TAG_lexical_block) {
        dwarf_decl_line(scope, &line);
    }
    return line;
}

bool rk_head_line_is_given(RkModule *module, uint64_t address, const RkFrame *frame)
{
    Dwarf_Die function;
    uint64_t at;
    return (frame->source && rk_fortran_is_head(frame->source)) ||
           (rk_module_find_function(module, address, &function, &at) &&
            find_head(&function, at, 0) == (int)frame->line);
}

// Returns a number that is the same for all calls of one subroutine, or 0 if no call ends there.
static uint64_t find_target(RkModule *module, uint64_t return_address)
{
    uint64_t direct = rk_arch_find_direct_callee(return_address, rk_read_module_code, module);
    return direct ? direct : rk_arch_find_import(return_address, rk_read_module_code, module);
}

static uint32_t statement_line(const Pairing *pairing, size_t index)
{
    return g_array_index(pairing->statements, RkFortranCall, index).line;
}

// Returns the line of @row if it is in the procedure, and else 0.
static uint32_t read_line(const Pairing *pairing, Dwarf_Line *row)
{
    const char *file = dwarf_linesrc(row, NULL, NULL), *name = file ? strrchr(file, '/') : NULL;
    int line = 0;
    dwarf_lineno(row, &line);
    bool is_own = file && g_str_has_suffix(pairing->frame->file, name ? name : file) &&
                  line >= (int)pairing->frame->line && line <= (int)pairing->end;
    return is_own ? line : 0;
}

// Marks the statement that includes @line as accounted for, by adding its index to @placed.
static void note_placed(const Pairing *pairing, uint32_t line, GHashTable *placed)
{
    for (size_t i = pairing->statements->len; i-- > 0;) {
        if (statement_line(pairing, i) <= line) {
            g_hash_table_add(placed, GSIZE_TO_POINTER(i));
            return;
        }
    }
}

static void note_line(Pairing *pairing, uint32_t line)
{
    for (size_t i = pairing->calls->len;
         i-- > 0 && !g_array_index(pairing->calls, Call, i).after;) {
        g_array_index(pairing->calls, Call, i).after = line;
    }
    g_array_append_val(pairing->lines, line);
}

static void read_code(Pairing *pairing, Dwarf_Die *function)
{
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    Dwarf_Die unit;
    Dwarf_Lines *rows;
    size_t n_rows = 0, budget = MAX_CODE_BYTES;
    if (dwarf_diecu(function, &unit, NULL, NULL)) {
        dwarf_getsrclines(&unit, &rows, &n_rows);
    }
    uint32_t before = 0;
    for (size_t i = 0; i + 1 < n_rows; i++) {
        Dwarf_Addr from = 0, to = 0;
        dwarf_lineaddr(dwarf_onesrcline(rows, i), &from);
        dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &to);
        bool is_inside = from < to && dwarf_haspc(function, from) > 0;
        uint32_t line = is_inside ? read_line(pairing, dwarf_onesrcline(rows, i)) : 0;
        if (line > pairing->frame->line) {
            note_line(pairing, before = line);
        }
        for (uint64_t at = from + pairing->bias; line && at++ < to + pairing->bias && budget;) {
            budget--;
            if (find_target(pairing->module, at) != pairing->target) {
                continue;
            }
            if (line > pairing->frame->line) {
                note_placed(pairing, line, placed);
            } else {
                g_array_append_vals(pairing->calls,
                                    &(Call){at, before, 0, pairing->lines->len, NONE}, 1);
            }
        }
    }
    for (size_t i = pairing->statements->len; i-- > 0;) {
        if (g_hash_table_contains(placed, GSIZE_TO_POINTER(i))) {
            g_array_remove_index(pairing->statements, i);
        }
    }
}

typedef struct {
    int first, count;
} Range;

// Returns the statements between the line @line and the next, or the last, line that has code.
static Range find_beside(const Pairing *pairing, uint32_t line, bool forwards)
{
    uint32_t low = forwards ? line : 0, high = forwards || !line ? UINT32_MAX : line;
    RK_FOREACH_VALUE (const uint32_t, other, pairing->lines) {
        high = forwards && *other > line ? MIN(high, *other) : high;
        low = !forwards && (*other < line || !line) ? MAX(low, *other) : low;
    }
    Range range = {0};
    for (size_t i = 0; i < pairing->statements->len; i++) {
        // In "IF (C) CALL X" the statement's own line has the code before the call.
        if (statement_line(pairing, i) >= low && statement_line(pairing, i) < high) {
            range.first = range.count++ ? range.first : (int)i;
        }
    }
    return range;
}

// Pairs the @count calls at @calls, which lie in one stretch of code.
static void pair_stretch(const Pairing *pairing, Call *calls, int count, bool is_optimised)
{
    Range range = find_beside(pairing, calls->before, true);
    Range other = find_beside(pairing, calls->after, false);
    if (range.count != count) {
        range = other;
    }
    for (int i = 1; is_optimised && i < range.count; i++) {
        if (!g_array_index(pairing->statements, RkFortranCall, range.first + i).follows_last) {
            return;
        }
    }
    for (int i = 0; range.count == count && i < count; i++) {
        calls[i].statement = range.first + i;
    }
}

// Gives the one call that is left over the one statement that is. Returns whether every statement
// then has a call.
static bool pair_last(const Pairing *pairing)
{
    size_t n_statements = pairing->statements->len, n_left = n_statements;
    g_autofree bool *is_taken = g_new0(bool, n_statements + 1);
    Call *unpaired = NULL;
    RK_FOREACH_VALUE (Call, call, pairing->calls) {
        if (call->statement == NONE) {
            unpaired = call;
        } else if (!is_taken[call->statement]) {
            is_taken[call->statement] = true;
            n_left--;
        }
    }
    if (n_left == 1 && unpaired && pairing->calls->len == n_statements) {
        size_t n_unpaired = 0;
        RK_FOREACH_VALUE (const Call, call, pairing->calls) {
            n_unpaired += call->statement == NONE;
        }
        for (int i = 0; n_unpaired == 1 && n_left; i++) {
            unpaired->statement = i;
            n_left = is_taken[i];
        }
    }
    return n_left == 0;
}

static bool pair(const Pairing *pairing, bool is_optimised)
{
    Call *calls = (Call *)pairing->calls->data;
    size_t count = pairing->calls->len, n_statements = pairing->statements->len;
    if (n_statements == 1 || (!is_optimised && count == n_statements)) {
        for (size_t i = 0; i < count; i++) {
            calls[i].statement = n_statements == 1 ? 0 : (int)i;
        }
        return true;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && calls[end].stretch == calls[first].stretch) {
            end++;
        }
        pair_stretch(pairing, calls + first, (int)(end - first), is_optimised);
    }
    return pair_last(pairing) || !is_optimised;
}

// GCC lists its options after its version. Without that list, the worse case is supposed.
static bool is_optimised(Dwarf_Die *function)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char *producer = dwarf_diecu(function, &unit, NULL, NULL)
                               ? dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute))
                               : NULL;
    const char *level = producer ? g_strrstr(producer, " -O") : NULL;
    return level ? level[3] != '0' : !producer || !strstr(producer, " -g");
}

uint32_t rk_head_line_find_call(RkModule *module, uint64_t address, const RkFrame *frame,
                                const char *source, const char *callee)
{
    Dwarf_Die function;
    uint64_t at;
    if (!rk_module_find_function(module, address, &function, &at)) {
        return 0;
    }
    Pairing pairing = {module, frame, address - at, find_target(module, address + 1)};
    g_autoptr(GArray) statements = rk_fortran_find_calls(source, frame->line, callee, &pairing.end);
    g_autoptr(GArray) calls = g_array_sized_new(false, false, sizeof(Call), 1);
    g_autoptr(GArray) lines = g_array_sized_new(false, false, sizeof(uint32_t), 1);
    pairing.statements = statements;
    pairing.calls = calls;
    pairing.lines = lines;
    if (!pairing.target || !statements->len) {
        return 0;
    }
    read_code(&pairing, &function);
    if (!pair(&pairing, is_optimised(&function))) {
        return 0;
    }
    RK_FOREACH_VALUE (const Call, call, calls) {
        if (call->return_address == address + 1 && call->statement != NONE) {
            return statement_line(&pairing, call->statement);
        }
    }
    return 0;
}
