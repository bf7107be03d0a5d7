#include "node/symbols/function_entries.h"

#include "common/base/text.h"
#include "node/symbols/debug_info.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 256,
};

typedef struct {
    Dwarf_Die unit;
    GArray *entries;
    GArray *dies; // The Dwarf_Die of each entry.
    // GCC gives a lambda no file. This leads from its operator() to the nearest scope that has one.
    GHashTable *scope_files;
} Walk;

static bool has_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag = false;
    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

// In the Itanium ABI, C1 and C2 name constructors, and aS names operator=. Then comes their one
// parameter, a reference to a type that has been named before: the class itself.
static bool copies_or_moves(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    const char *end = symbol && g_str_has_suffix(symbol, "_") ? strrchr(symbol, 'E') : NULL;
    return end && end - symbol > 2 && rk_text_matches(end - 2, "C1E* C2E* C4E* aSE*") &&
           rk_text_matches(end, "ERKS* EOS*") && strchr(end, '_')[1] == '\0';
}

// Lambdas and OpenMP's regions are artificial too, but the user has written their bodies.
static bool is_implicit(Dwarf_Die *function, const char *name)
{
    return *name == '~' || copies_or_moves(function) ||
           (has_flag(function, DW_AT_artificial) && !g_str_has_prefix(name, "operator()") &&
            !strstr(name, "omp_"));
}

// Returns the index of the first entry that it has added, or @host if @die has no code.
static int32_t add_entries(Walk *walk, Dwarf_Die *die, bool is_inlined, int32_t host)
{
    int32_t first = (int32_t)walk->entries->len;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        // The linker moves the code that it discards to address 0.
        if (start <= 1 || start >= end) {
            continue;
        }
        RkFunctionEntry entry = {start, .host = is_inlined ? host : -1};
        if (!is_inlined) {
            entry.address = rk_debug_info_skip_prologue(&walk->unit, start, end);
        }
        g_array_append_val(walk->entries, entry);
        g_array_append_val(walk->dies, *die);
        // An optimiser spreads inlined code about, so that any piece of it may run first.
        if (!is_inlined) {
            break;
        }
    }
    return (int32_t)walk->entries->len > first ? first : host;
}

static void visit(Walk *walk, Dwarf_Die *parent, const char *file, int32_t host, int depth)
{
    Dwarf_Die die;
    for (int more = dwarf_child(parent, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (!is_function && tag != DW_TAG_namespace && tag != DW_TAG_module &&
            tag != DW_TAG_lexical_block && tag != DW_TAG_class_type &&
            tag != DW_TAG_structure_type && tag != DW_TAG_union_type) {
            continue;
        }
        const char *own = rk_debug_info_declaring_file(&die);
        if (tag == DW_TAG_subprogram && !own && file) {
            g_hash_table_insert(walk->scope_files, die.addr, (gpointer)file);
        }
        int32_t inner =
            is_function ? add_entries(walk, &die, tag != DW_TAG_subprogram, host) : host;
        if (depth < MAX_NESTING && !(is_function && dwarf_hasattr(&die, DW_AT_declaration))) {
            visit(walk, &die, own ? own : file, inner, depth + 1);
        }
    }
}

static void describe(Walk *walk, Dwarf_Die *die, RkFunctionEntry *entry)
{
    Dwarf_Line *row = dwarf_getsrc_die(&walk->unit, entry->address);
    int line = 0, first_line = 0;
    dwarf_lineno(row, &line);
    dwarf_decl_line(die, &first_line);
    const char *name = dwarf_diename(die);
    entry->name = name ? name : "";
    entry->row_file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    entry->row_line = line;
    entry->first_line = first_line;
    entry->is_implicit = is_implicit(die, entry->name);
    entry->file = rk_debug_info_declaring_file(die);
    if (!entry->file) {
        entry->file =
            g_hash_table_lookup(walk->scope_files, rk_debug_info_find_declaration(*die).addr);
    }
    entry->file = entry->file ? entry->file : entry->row_file;
}

GArray *rk_function_entries_list(Dwarf_Die unit, Dwarf_Die functions)
{
    g_autoptr(GArray) dies = g_array_new(false, false, sizeof(Dwarf_Die));
    g_autoptr(GHashTable) scope_files = g_hash_table_new(NULL, NULL);
    Walk walk = {unit, g_array_new(false, false, sizeof(RkFunctionEntry)), dies, scope_files};
    visit(&walk, &functions, NULL, -1, 0);
    for (size_t i = 0; i < dies->len; i++) {
        describe(&walk, &g_array_index(dies, Dwarf_Die, i),
                 &g_array_index(walk.entries, RkFunctionEntry, i));
    }
    return walk.entries;
}
