#include "node/checkers/local_variables.h"

#include "common/base/scoped.h"
#include "node/checkers/code_place.h"
#include "node/symbols/scope.h"

#include <dwarf.h>
#include <string.h>

enum {
    RBP_BELOW_CFA = 16,
    MAX_DEPTH = 64,
};

typedef struct {
    int64_t from_base, size;
} Place;

typedef struct {
    uint64_t pc;
    int64_t from_base; // The byte's distance from the frame's base.
    const char *file;
    char **lines;
    int line; // Of the pc.
    bool is_optimised, is_fortran;
    RkLocalVariable best;
    Dwarf_Die best_die;
    GArray *places; // Place, of each variable in scope.
} Search;

// Returns the count of the attribute's operations, or 0.
static size_t read_operations(Dwarf_Die *die, unsigned name, Dwarf_Op **operations)
{
    Dwarf_Attribute attribute;
    size_t count;
    return dwarf_getlocation(dwarf_attr(die, name, &attribute), operations, &count) == 0 ? count
                                                                                         : 0;
}

// Finds the variable's distance from the frame's base. A member of an EQUIVALENCE adds an offset.
static bool locate(Dwarf_Die *die, uint64_t *from_base)
{
    Dwarf_Op *place;
    size_t count = read_operations(die, DW_AT_location, &place);
    bool has_offset = count == 2 && place[1].atom == DW_OP_plus_uconst;
    if ((count != 1 && !has_offset) || place->atom != DW_OP_fbreg) {
        return false;
    }
    *from_base = place->number + (has_offset ? place[1].number : 0);
    return true;
}

// Even without optimisation, a compiler may lend a variable's place to a temporary until the
// variable is first used. So the source must name it after its declaration, and by the end of the
// statement. In optimised code the statement itself must name it.
static bool is_in_use(const Search *search, Dwarf_Die *die)
{
    int declared;
    if (!dwarf_diename(die) || dwarf_decl_line(die, &declared) != 0 || declared < 1 ||
        declared > search->line ||
        g_strcmp0(rk_debug_info_declaring_file(die), search->file) != 0) {
        return false;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (int line = search->is_optimised ? search->line : declared; search->lines[line - 1];
         line++) {
        const char *code = search->lines[line - 1];
        g_string_append_printf(text, "%s ", code);
        if (line >= search->line &&
            (search->is_fortran ? !strchr(code, '&') : !!strchr(code, ';'))) {
            break;
        }
    }
    g_autofree char *name = g_regex_escape_string(dwarf_diename(die), -1);
    g_autofree char *pattern =
        g_strdup_printf(search->is_optimised ? "\\b%s\\b" : "\\b%s\\b.*\\b%s\\b", name, name);
    return g_regex_match_simple(
        pattern, text->str,
        G_REGEX_RAW | G_REGEX_DOTALL | (search->is_fortran ? G_REGEX_CASELESS : 0), 0);
}

// The members of an anonymous union or of an EQUIVALENCE overlap, and the longest counts.
static void consider(Search *search, Dwarf_Die *die)
{
    uint64_t from_base;
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    RkLocalVariable variable = {dwarf_diename(die)};
    if (!locate(die, &from_base) ||
        !dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type) ||
        dwarf_aggregate_size(&type, &variable.size) != 0) {
        return;
    }
    variable.type = type;
    Place place = {(int64_t)from_base, (int64_t)variable.size};
    g_array_append_val(search->places, place);
    variable.offset = search->from_base - from_base;
    if (variable.offset < variable.size &&
        variable.size - variable.offset > search->best.size - search->best.offset) {
        search->best = variable;
        search->best_die = *die;
    }
}

static void search_scope(Search *search, Dwarf_Die *scope, int depth)
{
    Dwarf_Die die;
    for (int more = dwarf_child(scope, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
            consider(search, &die);
        } else if ((tag == DW_TAG_lexical_block ||
                    (tag == DW_TAG_inlined_subroutine && search->is_optimised)) &&
                   depth < MAX_DEPTH && dwarf_haspc(&die, search->pc) == 1) {
            search_scope(search, &die, depth + 1);
        }
    }
}

static bool is_best_shared(const Search *search)
{
    int64_t low = search->from_base - (int64_t)search->best.offset;
    int n_overlapping = 0;
    RK_FOREACH_VALUE (const Place, place, search->places) {
        n_overlapping += place->from_base < low + (int64_t)search->best.size &&
                         low < place->from_base + place->size;
    }
    return n_overlapping > 1;
}

static bool find(RkBinary *binary, uint64_t pc, uint64_t below_cfa, bool may_be_optimised,
                 RkLocalVariable *variable)
{
    g_auto(RkCodePlace) place = {0};
    if (!rk_code_place_find(binary, pc, &place)) {
        return false;
    }
    Search search = {pc, .file = place.file, .line = place.line,
                     .is_optimised = g_strcmp0(place.unit->optimisation, "-O0") != 0,
                     .is_fortran = rk_scope_is_fortran(&place.function)};
    // GCC's frame base is the CFA, and Clang's is rbp.
    Dwarf_Op *base;
    if ((search.is_optimised && !may_be_optimised) ||
        read_operations(&place.function, DW_AT_frame_base, &base) != 1 ||
        (base->atom != DW_OP_call_frame_cfa && base->atom != DW_OP_reg6)) {
        return false;
    }
    search.from_base = (base->atom == DW_OP_reg6 ? RBP_BELOW_CFA : 0) - (int64_t)below_cfa;
    g_auto(GStrv) lines = search.lines = g_strsplit(place.source, "\n", -1);
    G_GNUC_UNUSED g_autoptr(GArray) places = search.places =
        g_array_new(false, false, sizeof(Place));
    search_scope(&search, &place.function, 0);
    *variable = search.best;
    variable->is_shared = is_best_shared(&search);
    return variable->size && search.line <= (int)g_strv_length(lines) &&
           is_in_use(&search, &search.best_die);
}

bool rk_local_variable_find(RkBinary *binary, uint64_t pc, uint64_t below_cfa,
                            RkLocalVariable *variable)
{
    return find(binary, pc, below_cfa, false, variable);
}

bool rk_local_variable_find_passed(RkBinary *binary, uint64_t pc, uint64_t below_cfa,
                                   RkLocalVariable *variable)
{
    return find(binary, pc, below_cfa, true, variable);
}
