#include "node/symbols/fortran_scope.h"

#include "common/base/scoped.h"
#include "node/symbols/names.h"

#include <dwarf.h>
#include <string.h>

static bool find_local(Dwarf_Die *function, uint64_t address, unsigned inline_depth,
                       const char *name, RkScopeVariable *found)
{
    g_autoptr(GArray) variables = rk_scope_list_variables(function, address, inline_depth);
    bool is_found = false;
    RK_FOREACH_VALUE (const RkScopeVariable, variable, variables) {
        if (g_str_equal(variable->name, name)) {
            *found = *variable;
            is_found = true;
        }
    }
    return is_found;
}

static bool is_region(Dwarf_Die *function)
{
    const char *name = dwarf_diename(function);
    return name && strstr(name, RK_REGION_MARK);
}

// Finds the nearest entry around @die that has this @tag, and is no region.
static bool find_around(Dwarf_Die *die, int tag, Dwarf_Die *found)
{
    g_autofree Dwarf_Die *scopes = NULL;
    for (int i = 1, count = dwarf_getscopes_die(die, &scopes); i < count; i++) {
        if (dwarf_tag(&scopes[i]) == tag && !is_region(&scopes[i])) {
            *found = scopes[i];
            return true;
        }
    }
    return false;
}

// A descriptor has its own bounds. Those of an explicit shape are constants or other variables.
static bool has_own_bounds(Dwarf_Die *array)
{
    Dwarf_Die range;
    uint64_t number;
    bool are_constant = true;
    for (int more = dwarf_child(array, &range); more == 0; more = dwarf_siblingof(&range, &range)) {
        are_constant &= rk_scope_read_constant(&range, DW_AT_upper_bound, &number) &&
                        (!dwarf_hasattr(&range, DW_AT_lower_bound) ||
                         rk_scope_read_constant(&range, DW_AT_lower_bound, &number));
    }
    return are_constant || dwarf_hasattr(array, DW_AT_data_location);
}

static RkMeaningKind classify_in_region(Dwarf_Die *variable)
{
    Dwarf_Die type, target;
    if (!rk_scope_find_type(variable, &type) || !rk_scope_find_type(&type, &target)) {
        return RK_MEANING_PLAIN;
    }
    if (dwarf_tag(&type) == DW_TAG_reference_type) {
        return RK_MEANING_REFERENCE;
    }
    return dwarf_tag(&type) != DW_TAG_pointer_type || dwarf_tag(&target) != DW_TAG_array_type
               ? RK_MEANING_PLAIN
           : has_own_bounds(&target) ? RK_MEANING_POINTER
                                     : RK_MEANING_UNBOUNDED;
}

static bool is_hosts(Dwarf_Die *function, const char *name, RkScopeVariable *variable)
{
    Dwarf_Die host;
    return find_around(function, DW_TAG_subprogram, &host) &&
           find_local(&host, 0, 0, name, variable);
}

static bool is_in_common_block(Dwarf_Die *procedure, const Dwarf_Die *variable)
{
    Dwarf_Die block, die;
    for (int more = dwarf_child(procedure, &block); more == 0;
         more = dwarf_siblingof(&block, &block)) {
        for (int inner = dwarf_tag(&block) == DW_TAG_common_block ? dwarf_child(&block, &die) : 1;
             inner == 0; inner = dwarf_siblingof(&die, &die)) {
            if (die.addr == variable->addr) {
                return true;
            }
        }
    }
    return false;
}

static bool has_value(Dwarf_Die *variable)
{
    return dwarf_hasattr(variable, DW_AT_location) ||
           dwarf_hasattr_integrate(variable, DW_AT_const_value);
}

// From an inlined procedure, gdb does not look into the one that contains it.
static bool find_in_caller(Dwarf_Die *function, uint64_t address, unsigned inline_depth,
                           const char *name, RkMeaning *meaning)
{
    g_autoptr(GArray) calls = rk_scope_list_inlined_calls(function, address);
    g_array_prepend_vals(calls, function, 1);
    Dwarf_Attribute attribute;
    Dwarf_Die *procedures = (Dwarf_Die *)calls->data, origin, host;
    if (inline_depth == 0 || inline_depth >= calls->len ||
        !dwarf_formref_die(dwarf_attr(&procedures[inline_depth], DW_AT_abstract_origin, &attribute),
                           &origin) ||
        !find_around(&origin, DW_TAG_subprogram, &host)) {
        return false;
    }
    // The procedure's own USE statements go first.
    RkScopeVariable used;
    if (rk_scope_find_global(function, address, inline_depth, name, &used) &&
        !find_around(&used.die, DW_TAG_subprogram, &origin)) {
        return false;
    }
    for (unsigned depth = inline_depth; depth-- > 0;) {
        if (g_strcmp0(dwarf_diename(&procedures[depth]), dwarf_diename(&host)) == 0) {
            meaning->n_levels = inline_depth - depth;
            return find_local(function, address, depth, name, &meaning->variable);
        }
    }
    return false;
}

RkMeaning rk_fortran_scope_find(Dwarf_Die *function, uint64_t address, unsigned inline_depth,
                                const char *name, const RkOtherFiles *others)
{
    RkMeaning meaning = {RK_MEANING_PLAIN};
    RkScopeVariable *variable = &meaning.variable;
    bool is_in_region = inline_depth == 0 && is_region(function) &&
                        find_around(function, DW_TAG_subprogram, &meaning.host);
    bool is_local = find_local(function, address, inline_depth, name, variable);
    if (is_local && (!is_in_region || has_value(&variable->die))) {
        meaning.kind = is_in_region ? classify_in_region(&variable->die) : RK_MEANING_PLAIN;
        return meaning;
    }
    Dwarf_Die around;
    if (is_in_region && !is_local && find_local(&meaning.host, 0, 0, name, variable)) {
        meaning.kind = RK_MEANING_IN_HOST;
    } else if (find_in_caller(function, address, inline_depth, name, &meaning)) {
        meaning.kind = RK_MEANING_IN_CALLER;
    } else if (!rk_scope_find_global_among(is_in_region ? &meaning.host : function, address,
                                           inline_depth, name, others, variable)) {
        meaning.kind =
            is_local || is_hosts(function, name, variable) ? RK_MEANING_PLAIN : RK_MEANING_NONE;
    } else if (is_local) {
        // A region lists the variables of a common block that it uses, but without their places.
        meaning.kind = is_in_common_block(&meaning.host, &variable->die) ? RK_MEANING_IN_HOST
                                                                         : RK_MEANING_PLAIN;
    } else if (!find_around(&variable->die, DW_TAG_subprogram, &around) &&
               find_around(&variable->die, DW_TAG_module, &around)) {
        meaning.module = dwarf_diename(&around);
        meaning.kind = meaning.module ? RK_MEANING_IN_MODULE : RK_MEANING_PLAIN;
    }
    return meaning;
}

RkMeaning rk_fortran_scope_find_anywhere(Dwarf_Die *function, const char *name)
{
    RkMeaning meaning = {RK_MEANING_NONE};
    size_t n_found = 0;
    g_autoptr(GArray) modules = rk_scope_list_modules(dwarf_cu_getdwarf(function->cu), NULL);
    RK_FOREACH_VALUE (Dwarf_Die, module, modules) {
        if (dwarf_diename(module) && find_local(module, 0, 0, name, &meaning.variable)) {
            meaning.module = dwarf_diename(module);
            n_found++;
        }
    }
    meaning.kind = n_found == 1 ? RK_MEANING_IN_MODULE : RK_MEANING_NONE;
    return meaning;
}
