#include "node/conditions/casts.h"

#include "common/base/scoped.h"
#include "common/base/truth_values.h"
#include "node/conditions/die_search.h"
#include "node/conditions/literals.h"
#include "node/conditions/operators.h"

#include <dwarf.h>
#include <string.h>

static bool is_class(Dwarf_Die type)
{
    int tag = type.addr ? dwarf_tag(&type) : 0;
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
}

static bool find_type(RkSite *site, const char *name, bool is_struct, Dwarf_Die *type)
{
    g_autoptr(GArray) scopes = rk_die_list_scopes(site, true);
    RK_FOREACH_VALUE (Dwarf_Die, scope, scopes) {
        for (int more = dwarf_child(scope, type); more == 0; more = dwarf_siblingof(type, type)) {
            int tag = dwarf_tag(type);
            if (g_strcmp0(dwarf_diename(type), name) == 0 &&
                (is_class(*type) ||
                 (!is_struct && (tag == DW_TAG_typedef || tag == DW_TAG_base_type)))) {
                return true;
            }
        }
    }
    return false;
}

// A variable may hide the type, and then gdb cannot put a star after its name.
static bool is_gdbs_too(const RkSite *site, const char *keyword, const char *name, Dwarf_Die *type)
{
    g_autofree char *agrees = rk_site_ask(
        site, "sizeof(*(%s%s*)0)==%d", keyword, name,
        dwarf_tag(type) == DW_TAG_pointer_type ? (int)sizeof(uint64_t) : dwarf_bytesize(type));
    return !site->ask || rk_truth_parse(agrees);
}

bool rk_cast_parse(RkSite *site, const char **at, RkTerm *type)
{
    if (rk_literal_parse_cast(at, type)) {
        return true;
    }
    g_autoptr(GRegex) regex =
        g_regex_new("\\( *(?:const +)?(struct +)?(\\w+(?: \\w+)?) *(\\*?) *\\)",
                    G_REGEX_ANCHORED | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (**at != '(' || !g_regex_match(regex, *at, 0, &match)) {
        return false;
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *keyword = parts[1], *name = parts[2], *star = parts[3];
    Dwarf_Die named, plain;
    if (!find_type(site, name, *keyword, &named) || dwarf_peel_type(&named, &plain) != 0 ||
        !is_gdbs_too(site, keyword, name, &plain)) {
        return false;
    }
    *type = *star ? (RkTerm){RK_TERM_POINTER, .size = sizeof(uint64_t), .type = plain}
                  : rk_term_from_storage(site, &named,
                                         (RkStorage){rk_formula_constant(site->formulas, 0)});
    bool is_known = type->kind != RK_TERM_UNKNOWN && type->kind != RK_TERM_OBJECT &&
                    !type->is_logical &&
                    (*star || dwarf_tag(&plain) == DW_TAG_base_type ||
                     dwarf_tag(&plain) == DW_TAG_pointer_type);
    *at += is_known ? strlen(parts[0]) : 0;
    return is_known;
}

RkTerm rk_cast_apply(RkSite *site, const RkTerm *term, const RkTerm *type)
{
    if (type->kind != RK_TERM_POINTER) {
        RkTerm number = rk_term_convert(site, term, type);
        number.has_names = type->has_names || type->size == sizeof(char);
        return number;
    }
    // Between classes, gdb may move the pointer to a base or to the whole object.
    bool keeps_value = term->kind == RK_TERM_POINTER
                           ? !is_class(term->type) || !is_class(type->type)
                           : term->kind == RK_TERM_INTEGER;
    return keeps_value ? (RkTerm){RK_TERM_POINTER, .value = term->value, .size = type->size,
                                  .type = type->type}
                       : rk_term_refuse(term);
}
