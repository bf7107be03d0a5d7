/* Prints how many of a binary's statements there are, at how many a jump fits, and at how many of
 * those a test of the innermost number in scope compiles as well. A statement is the first
 * address that a line has in a function, where a breakpoint on that line goes. */
#include "common/base/scoped.h"
#include "node/conditions/compiler.h"
#include "node/conditions/operators.h"
#include "node/patcher/patcher.h"
#include "node/symbols/scope.h"

#include <dwarf.h>
#include <stdio.h>

// Returns a test of a variable that gdb could read at the site, or else of the rank.
static char *choose_condition(RkSite *site)
{
    g_autoptr(GArray) variables =
        rk_scope_list_variables(&site->function, site->address, site->inline_depth);
    const char *name = "$rank";
    RK_FOREACH_VALUE (RkScopeVariable, variable, variables) {
        Dwarf_Die type;
        RkLocationRule rule;
        if (rk_scope_find_type(&variable->die, &type) && dwarf_tag(&type) == DW_TAG_base_type &&
            rk_scope_find_location(&variable->die, DW_AT_location, site->address, &rule)) {
            name = variable->name;
        }
    }
    return g_strconcat(name, " == -7", NULL);
}

typedef struct {
    size_t n_statements, n_with_room, n_compiled;
} Counts;

static void try_statement(RkBinary *binary, uint64_t address, Counts *counts)
{
    g_auto(RkSite) site = {{binary}, {binary}, address};
    counts->n_statements++;
    if (!rk_site_init(&site)) {
        return;
    }
    g_autoptr(GArray) taken = g_array_new(false, false, sizeof(RkCodeRange));
    g_autoptr(RkPatchPlan) plan = rk_patch_plan_new(binary, address, taken);
    g_autofree char *condition = choose_condition(&site);
    g_auto(RkHitPath) path = {0};
    RkTerm term = rk_expression_compile(&site, condition, &path);
    g_autoptr(GArray) actions = g_array_new(false, false, sizeof(RkFilterAction));
    g_array_append_vals(actions, &(RkFilterAction){rk_term_test(&site, &term)}, 1);
    g_autoptr(GBytes) code =
        plan ? rk_patch_plan_assemble(plan, &(RkFilter){actions, site.cfa}, 0, 0, &(RkPatch){0})
             : NULL;
    counts->n_with_room += code != NULL;
    counts->n_compiled += code && !path.reason;
}

static bool is_first_of_line(RkBinary *binary, Dwarf_Line *line, uint64_t address, GHashTable *seen)
{
    Dwarf_Die function;
    int number;
    return dwarf_lineno(line, &number) == 0 &&
           rk_debug_info_find_function(binary->debug_info, address, &function) &&
           g_hash_table_add(seen, g_strdup_printf("%p %s:%d", function.addr,
                                                  dwarf_linesrc(line, NULL, NULL), number));
}

int main(int argc, char **argv)
{
    g_autoptr(RkBinaryCache) cache = rk_binary_cache_new();
    RkBinary *binary = argc == 3 ? rk_binary_cache_open(cache, argv[1], NULL) : NULL;
    if (!binary) {
        (void)fputs("usage: patch_coverage BINARY STRIDE, to try every STRIDE-th statement\n",
                    stderr);
        return 2;
    }
    Counts counts = {0};
    uint64_t stride = MAX(g_ascii_strtoull(argv[2], NULL, 10), 1);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH_VALUE (RkUnit, unit, binary->units) {
        Dwarf_Lines *lines;
        size_t count = 0;
        dwarf_getsrclines(&unit->die, &lines, &count);
        for (size_t i = 0; i < count; i++) {
            Dwarf_Line *line = dwarf_onesrcline(lines, i);
            Dwarf_Addr address;
            bool is_statement, is_end;
            dwarf_lineaddr(line, &address);
            dwarf_linebeginstatement(line, &is_statement);
            dwarf_lineendsequence(line, &is_end);
            if (is_statement && !is_end && is_first_of_line(binary, line, address, seen) &&
                g_hash_table_size(seen) % stride == 0) {
                try_statement(binary, address, &counts);
            }
        }
    }
    printf("%zu %zu %zu\n", counts.n_statements, counts.n_with_room, counts.n_compiled);
    return 0;
}
