#include "node/conditions/die_search.h"

#include "common/base/scoped.h"
#include "node/symbols/scope.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 16,
};

static bool search(Dwarf_Die *scope, RkDieTest test, const void *data, Dwarf_Die *found,
                   int nesting)
{
    Dwarf_Die die;
    for (int more = dwarf_child(scope, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (test(&die, data)) {
            *found = die;
            return true;
        }
        bool is_scope = tag == DW_TAG_namespace || tag == DW_TAG_module ||
                        tag == DW_TAG_common_block || tag == DW_TAG_enumeration_type ||
                        tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
                        tag == DW_TAG_lexical_block;
        if (is_scope && nesting < MAX_NESTING && search(&die, test, data, found, nesting + 1)) {
            return true;
        }
    }
    return false;
}

bool rk_die_search_unit(Dwarf_Die *unit, RkDieTest test, const void *data, Dwarf_Die *found)
{
    return search(unit, test, data, found, 0);
}

bool rk_die_search_binary(const RkBinary *binary, RkDieTest test, const void *data,
                          Dwarf_Die *found)
{
    RK_FOREACH_VALUE (RkUnit, unit, binary->units) {
        if (search(&unit->functions, test, data, found, 0)) {
            return true;
        }
    }
    return false;
}

bool rk_die_find_origin(Dwarf_Die *die, Dwarf_Die *origin)
{
    Dwarf_Attribute link;
    return dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &link), origin) != NULL;
}

GArray *rk_die_list_scopes(RkSite *site, bool with_outer)
{
    g_autoptr(GArray) calls = rk_scope_list_inlined_calls(&site->function, site->address);
    Dwarf_Die function = site->inline_depth > 0 && site->inline_depth <= calls->len
                             ? g_array_index(calls, Dwarf_Die, site->inline_depth - 1)
                             : site->function;
    GArray *scopes = g_array_new(false, false, sizeof function);
    do {
        g_array_append_val(scopes, function);
    } while (scopes->len < MAX_NESTING && rk_die_find_origin(&function, &function));
    Dwarf_Attribute link;
    if (with_outer) {
        dwarf_formref_die(dwarf_attr(&function, DW_AT_specification, &link), &function);
        g_autofree Dwarf_Die *outer = NULL;
        int count = dwarf_getscopes_die(&function, &outer);
        g_array_append_vals(scopes, outer, MAX(count, 0));
    }
    return scopes;
}

bool rk_die_search_scopes(RkSite *site, bool with_outer, RkDieTest test, const void *data)
{
    g_autoptr(GArray) scopes = rk_die_list_scopes(site, with_outer);
    RK_FOREACH_VALUE (Dwarf_Die, scope, scopes) {
        if (search(scope, test, data, &(Dwarf_Die){0}, 0)) {
            return true;
        }
    }
    return false;
}

static char *qualify(Dwarf_Die *die)
{
    g_autofree Dwarf_Die *scopes = NULL;
    GString *name = g_string_new(NULL);
    for (int i = dwarf_getscopes_die(die, &scopes) - 2; i >= 0; i--) {
        const char *part = dwarf_diename(&scopes[i]);
        g_string_append_printf(name, "::%s", part ? part : "");
    }
    return g_string_free(name, false);
}

static bool defines(Dwarf_Die *die, const void *data)
{
    Dwarf_Die declaration = *(const Dwarf_Die *)data;
    if (g_strcmp0(dwarf_diename(die), dwarf_diename(&declaration)) != 0 ||
        !dwarf_hasattr(die, DW_AT_byte_size) || dwarf_hasattr(die, DW_AT_declaration)) {
        return false;
    }
    g_autofree char *wanted = qualify(&declaration), *own = qualify(die);
    return g_str_equal(wanted, own);
}

bool rk_die_find_definition(const RkSite *site, Dwarf_Die *type)
{
    Dwarf_Die declaration = *type;
    return dwarf_diename(type) &&
           rk_die_search_binary(site->code.binary, defines, &declaration, type);
}
