#include "node/symbols/scope.h"

#include "common/base/text.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 256,
};

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target) != NULL;
}

static bool has_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag;
    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

static bool describe(Dwarf_Die *die, RkScopeVariable *variable)
{
    int tag = dwarf_tag(die);
    if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter && tag != DW_TAG_constant) {
        return false;
    }
    *variable = (RkScopeVariable){dwarf_diename(die), *die, 0, tag == DW_TAG_formal_parameter};
    dwarf_decl_line(die, &variable->line);
    return variable->name && !dwarf_hasattr(die, DW_AT_declaration);
}

// GCC marks as artificial the user's variables that a lambda or an OpenMP region takes over, so
// the names decide: the compiler's own begin with a sign that no user's does, or with "__".
static bool is_made_up(RkScopeVariable *variable)
{
    const char *name = variable->name;
    return strpbrk(name, ".=\n") || g_str_has_prefix(name, "__") ||
           (name[0] == '_' &&
            (has_flag(&variable->die, DW_AT_artificial) || rk_scope_is_fortran(&variable->die)));
}

static void add_variables(GArray *variables, Dwarf_Die *scope, bool statics_only)
{
    // Between these two of its own, Clang lists a copy of an OpenMP loop's counter that keeps its
    // first value.
    static const char loop_start[] = ".omp.iv", loop_end[] = ".omp.lb .omp.comb.lb";
    bool is_stale_copy = false;
    Dwarf_Die die;
    for (int more = dwarf_child(scope, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        const char *name = dwarf_diename(&die);
        is_stale_copy = rk_text_matches(name, loop_start) ||
                        (is_stale_copy && !rk_text_matches(name, loop_end) &&
                         dwarf_hasattr(&die, DW_AT_artificial));
        RkScopeVariable variable;
        if (describe(&die, &variable) && !is_made_up(&variable) && !is_stale_copy &&
            (!statics_only || dwarf_hasattr(&die, DW_AT_location) ||
             dwarf_hasattr(&die, DW_AT_const_value))) {
            g_array_append_val(variables, variable);
        } else if (dwarf_tag(&die) == DW_TAG_GNU_formal_parameter_pack) {
            add_variables(variables, &die, statics_only);
        }
    }
}

// The statics and constants of a function that is inlined or cloned are in its abstract entry.
static void add_scope(GArray *variables, Dwarf_Die *scope)
{
    Dwarf_Die origin;
    if (follow(scope, DW_AT_abstract_origin, &origin) && !dwarf_hasattr(&origin, DW_AT_low_pc) &&
        !dwarf_hasattr(&origin, DW_AT_ranges)) {
        add_variables(variables, &origin, true);
    }
    add_variables(variables, scope, false);
}

// Moves @scope to the block or inlined call in it that holds @address. A block need not have
// addresses of its own.
static bool enter_scope(Dwarf_Die *scope, uint64_t address, int depth)
{
    Dwarf_Die die;
    for (int more = dwarf_child(scope, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        Dwarf_Die inner = die;
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            (dwarf_haspc(&die, address) > 0 ||
             (tag == DW_TAG_lexical_block && depth < MAX_NESTING &&
              enter_scope(&inner, address, depth + 1)))) {
            *scope = die;
            return true;
        }
    }
    return false;
}

GArray *rk_scope_list_variables(Dwarf_Die *function, uint64_t address, unsigned inline_depth)
{
    GArray *variables = g_array_new(false, false, sizeof(RkScopeVariable));
    Dwarf_Die scope = *function;
    for (unsigned depth = 0, nesting = 0; depth <= inline_depth && nesting < MAX_NESTING;
         nesting++) {
        if (depth == inline_depth) {
            add_scope(variables, &scope);
        }
        if (!enter_scope(&scope, address, 0)) {
            break;
        }
        depth += dwarf_tag(&scope) == DW_TAG_inlined_subroutine;
    }
    return variables;
}

GArray *rk_scope_list_inlined_calls(Dwarf_Die *function, uint64_t address)
{
    GArray *calls = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_Die scope = *function;
    for (unsigned nesting = 0; nesting < MAX_NESTING && enter_scope(&scope, address, 0);
         nesting++) {
        g_array_append_vals(calls, &scope, dwarf_tag(&scope) == DW_TAG_inlined_subroutine);
    }
    return calls;
}

typedef struct {
    GHashTable *seen; // Each "module::name" that has been looked for, since many ways lead to it.
    const RkOtherFiles *others;
} Search;

static bool find_in(Dwarf_Die *scope, const char *name, RkScopeVariable *variable, Search *search);

GArray *rk_scope_list_modules(Dwarf *dwarf, const char *name)
{
    GArray *modules = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_Die unit, die;
    for (Dwarf_CU *at = NULL; !(name && modules->len > 0) &&
                              dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        for (int more = unit.addr && rk_scope_is_fortran(&unit) ? dwarf_child(&unit, &die) : 1;
             more == 0; more = dwarf_siblingof(&die, &die)) {
            if (dwarf_tag(&die) == DW_TAG_module && !dwarf_hasattr(&die, DW_AT_declaration) &&
                (!name || g_strcmp0(dwarf_diename(&die), name) == 0)) {
                g_array_append_val(modules, die);
            }
        }
    }
    return modules;
}

// A unit that uses a Fortran module only declares it. Its variables are in the unit that has it.
static bool find_in_module(Dwarf_Die *user, const char *module, const char *name,
                           RkScopeVariable *variable, Search *search)
{
    if (!module || !g_hash_table_add(search->seen, g_strconcat(module, "::", name, NULL))) {
        return false;
    }
    const RkOtherFiles *others = search->others;
    Dwarf *dwarf = dwarf_cu_getdwarf(user->cu);
    for (size_t i = 0; dwarf; dwarf = others ? others->open(others->data, i++) : NULL) {
        g_autoptr(GArray) found = rk_scope_list_modules(dwarf, module);
        if (found->len > 0) {
            // One that is PRIVATE is not external.
            return find_in((Dwarf_Die *)found->data, name, variable, search) &&
                   has_flag(&variable->die, DW_AT_external);
        }
    }
    return false;
}

// After `use heat, t => time`, the module's variable is no longer called `time`.
static bool is_renamed(Dwarf_Die *import, const char *name)
{
    Dwarf_Die die, target;
    for (int more = dwarf_child(import, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        if (follow(&die, DW_AT_import, &target) && g_strcmp0(dwarf_diename(&target), name) == 0) {
            return true;
        }
    }
    return false;
}

// A USE statement brings in a whole module, or single names, which it may change.
static bool find_imported(Dwarf_Die *import, const char *name, RkScopeVariable *variable,
                          Search *search)
{
    Dwarf_Die target;
    if (!follow(import, DW_AT_import, &target)) {
        return false;
    }
    if (dwarf_tag(import) == DW_TAG_imported_module) {
        return dwarf_tag(&target) == DW_TAG_module &&
               (find_in(import, name, variable, search) ||
                (!is_renamed(import, name) &&
                 find_in_module(import, dwarf_diename(&target), name, variable, search)));
    }
    const char *original = dwarf_diename(&target), *renamed = dwarf_diename(import);
    if (!original || !g_str_equal(renamed ? renamed : original, name)) {
        return false;
    }
    g_autofree Dwarf_Die *scopes = NULL;
    return describe(&target, variable) ||
           (dwarf_getscopes_die(&target, &scopes) > 1 &&
            find_in_module(import, dwarf_diename(&scopes[1]), original, variable, search));
}

static bool find_in(Dwarf_Die *scope, const char *name, RkScopeVariable *variable, Search *search)
{
    Dwarf_Die die;
    for (int more = dwarf_child(scope, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_imported_module || tag == DW_TAG_imported_declaration
                ? find_imported(&die, name, variable, search)
            : tag == DW_TAG_common_block
                ? dwarf_tag(scope) != tag && find_in(&die, name, variable, search)
                : describe(&die, variable) && g_str_equal(variable->name, name)) {
            return true;
        }
    }
    return false;
}

// Tests whether @variable, which @scope has, is on the stack of a function around the one that is
// asked about. Such a variable hides the globals, but lies in another frame.
static bool is_hosts(Dwarf_Die *scope, const RkScopeVariable *variable)
{
    RkLocationRule rule;
    Dwarf_Die die = variable->die;
    return dwarf_tag(scope) != DW_TAG_compile_unit && dwarf_tag(scope) != DW_TAG_module &&
           !dwarf_hasattr(&die, DW_AT_const_value) &&
           !(rk_scope_find_location(&die, DW_AT_location, 0, &rule) &&
             rk_location_is_static(&rule));
}

bool rk_scope_find_global(Dwarf_Die *function, uint64_t address, unsigned inline_depth,
                          const char *name, RkScopeVariable *variable)
{
    return rk_scope_find_global_among(function, address, inline_depth, name, NULL, variable);
}

bool rk_scope_find_global_among(Dwarf_Die *function, uint64_t address, unsigned inline_depth,
                                const char *name, const RkOtherFiles *others,
                                RkScopeVariable *variable)
{
    Dwarf_Die origin = *function;
    for (unsigned depth = 0; depth < inline_depth && enter_scope(&origin, address, 0);) {
        depth += dwarf_tag(&origin) == DW_TAG_inlined_subroutine;
    }
    follow(&origin, DW_AT_abstract_origin, &origin);
    // In C++ a member or a variable of a namespace may hide the file's.
    if (dwarf_hasattr(&origin, DW_AT_specification)) {
        return false;
    }
    g_autofree Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes_die(&origin, &scopes);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < count; i++) {
        int tag = dwarf_tag(&scopes[i]);
        if (tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type) {
            return false;
        }
        if (find_in(&scopes[i], name, variable, &(Search){seen, others})) {
            return !is_hosts(&scopes[i], variable);
        }
    }
    return false;
}

bool rk_scope_find_location(Dwarf_Die *die, unsigned name, uint64_t address, RkLocationRule *rule)
{
    if (!dwarf_attr_integrate(die, name, &rule->attribute)) {
        return false;
    }
    Dwarf_Block block;
    rule->is_listed = dwarf_formblock(&rule->attribute, &block) != 0;
    // Of the location in an abstract entry, only a fixed address holds for this instance too.
    return dwarf_getlocation_addr(&rule->attribute, address, &rule->ops, &rule->n_ops, 1) > 0 &&
           rule->n_ops > 0 && (dwarf_hasattr(die, name) || rk_location_is_static(rule));
}

bool rk_location_is_static(const RkLocationRule *rule)
{
    return !rule->is_listed && (rule->ops->atom == DW_OP_addr || rule->ops->atom == DW_OP_addrx ||
                                rule->ops->atom == DW_OP_GNU_addr_index);
}

bool rk_scope_find_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Die declared;
    if (!follow(die, DW_AT_type, &declared) || dwarf_peel_type(&declared, type) != 0) {
        return false;
    }
    follow(type, DW_AT_signature, type); // With -fdebug-types-section, a type unit has it.
    return true;
}

// Compilers write a negative number as DW_FORM_sdata, so the other forms have no sign.
bool rk_scope_read_constant(Dwarf_Die *die, unsigned name, uint64_t *value)
{
    Dwarf_Attribute attribute;
    unsigned form = dwarf_whatform(dwarf_attr_integrate(die, name, &attribute));
    return form == DW_FORM_sdata || form == DW_FORM_implicit_const
               ? dwarf_formsdata(&attribute, (Dwarf_Sword *)value) == 0
               : form && form != DW_FORM_sec_offset && dwarf_formudata(&attribute, value) == 0;
}

static bool is_in_fortran_unit(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

// After link-time optimisation, only the unit of the abstract entry has the true language. After
// dwz, that unit may have none.
bool rk_scope_is_fortran(Dwarf_Die *die)
{
    Dwarf_Die origin;
    return is_in_fortran_unit(die) ||
           (follow(die, DW_AT_abstract_origin, &origin) && is_in_fortran_unit(&origin));
}
