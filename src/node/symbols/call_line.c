/* The call instructions that share a line are paired, in order, with the CALL statements that could
 * have been given that line. */
#include "node/symbols/call_line.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/symbols/callee.h"
#include "node/symbols/fortran_calls.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 64,
    MAX_CODE_BYTES = 1 << 20,
};

typedef struct {
    uint64_t return_address;
    uint32_t line;
} Instruction;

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

// Returns a number that is the same for all calls of one subroutine, or 0 if no call ends there.
static uint64_t find_target(RkModule *module, uint64_t return_address)
{
    uint64_t direct = rk_arch_find_direct_callee(return_address, rk_read_module_code, module);
    return direct ? direct : rk_arch_find_import(return_address, rk_read_module_code, module);
}

// Returns the Instructions in @function, from @file, that call @target; by address. @bias leads
// from the DWARF's addresses to the module's.
static GArray *find_instructions(RkModule *module, Dwarf_Die *function, uint64_t bias,
                                 const char *file, uint64_t target)
{
    GArray *found = g_array_sized_new(false, false, sizeof(Instruction), 1);
    Dwarf_Die unit;
    Dwarf_Lines *rows;
    size_t n_rows = 0, budget = MAX_CODE_BYTES;
    if (dwarf_diecu(function, &unit, NULL, NULL)) {
        dwarf_getsrclines(&unit, &rows, &n_rows);
    }
    for (size_t i = 0; i + 1 < n_rows; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        const char *path = dwarf_linesrc(row, NULL, NULL);
        Dwarf_Addr at = 0, end = 0;
        int line = 0;
        dwarf_lineaddr(row, &at);
        dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end);
        dwarf_lineno(row, &line);
        bool is_inside = path && dwarf_haspc(function, at) > 0 &&
                         g_str_equal(rk_text_basename(path), rk_text_basename(file));
        for (; is_inside && at++ < end && budget; budget--) {
            if (find_target(module, at + bias) == target) {
                g_array_append_vals(found, &(Instruction){at + bias, line}, 1);
            }
        }
    }
    return found;
}

static bool has_own_line(const RkFortranCall *statement, const GArray *instructions)
{
    RK_FOREACH_VALUE (const Instruction, instruction, instructions) {
        if (rk_line_range_has(statement->lines, instruction->line)) {
            return true;
        }
    }
    return false;
}

// Returns those of @statements whose calls may have been given @line.
static GPtrArray *list_candidates(const GArray *statements, const GArray *instructions,
                                  uint32_t line)
{
    GPtrArray *candidates = g_ptr_array_new();
    RK_FOREACH_VALUE (RkFortranCall, statement, statements) {
        if (rk_line_range_has(statement->lines, line) ||
            (rk_line_range_has(statement->inherited, line) &&
             !has_own_line(statement, instructions))) {
            g_ptr_array_add(candidates, statement);
        }
    }
    return candidates;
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

// An optimiser copies and merges calls, and puts branches in any order.
static const RkFortranCall *choose(const GPtrArray *candidates, const GArray *instructions,
                                   Instruction wanted, bool keeps_branches)
{
    const RkFortranCall *first = candidates->pdata[0],
                        *last = candidates->pdata[candidates->len - 1];
    size_t count = 0, index = 0;
    RK_FOREACH_VALUE (const Instruction, instruction, instructions) {
        count += instruction->line == wanted.line;
        index +=
            instruction->line == wanted.line && instruction->return_address < wanted.return_address;
    }
    if (first == last) {
        return first;
    }
    bool is_in_order =
        count == candidates->len && (keeps_branches || first->branch == last->branch);
    return is_in_order && index < count ? candidates->pdata[index] : NULL;
}

uint32_t rk_call_line_find(RkModule *module, uint64_t address, const RkFrame *frame,
                           const char *source, const char *callee)
{
    Dwarf_Die function;
    uint64_t at, target = find_target(module, address + 1);
    int head = target && rk_module_find_function(module, address, &function, &at)
                   ? find_head(&function, at, 0)
                   : 0;
    uint32_t given = head == (int)frame->line ? 0 : frame->line;
    if (head <= 0 || !source) {
        return given;
    }
    g_autoptr(GArray) statements = rk_fortran_find_calls(source, head, callee);
    g_autoptr(GArray) instructions =
        find_instructions(module, &function, address - at, frame->file, target);
    g_autoptr(GPtrArray) candidates = list_candidates(statements, instructions, frame->line);
    if (!candidates->len) {
        return given;
    }
    const RkFortranCall *chosen =
        choose(candidates, instructions, (Instruction){address + 1, frame->line},
               !is_optimised(&function));
    return !chosen                                         ? 0
           : rk_line_range_has(chosen->lines, frame->line) ? frame->line
                                                           : chosen->lines.first;
}
