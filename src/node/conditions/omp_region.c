#include "node/conditions/omp_region.h"

#include "common/base/scoped.h"
#include "node/arrays/declared_bounds.h"
#include "node/symbols/fortran_scope.h"

#include <dwarf.h>
#include <string.h>

static RkMeaning find_meaning(RkSite *site, const char *name)
{
    return site->is_fortran ? rk_fortran_scope_find(&site->function, site->address,
                                                    site->inline_depth, name, NULL)
                            : (RkMeaning){RK_MEANING_NONE};
}

// The pointers that a region is given lie in its host's frame, at a fixed distance from that
// frame's CFA. gdb measures the distance once.
static const RkFormula *compile_host_cfa(RkSite *site)
{
    g_autoptr(GArray) variables = rk_scope_list_variables(&site->function, site->address, 0);
    RK_FOREACH_VALUE (RkScopeVariable, variable, variables) {
        RkMeaningKind kind = find_meaning(site, variable->name).kind;
        const RkFormula *slot =
            kind >= RK_MEANING_REFERENCE && kind <= RK_MEANING_UNBOUNDED
                ? rk_storage_of_variable(site, &site->code, &variable->die).address
                : NULL;
        if (!slot) {
            continue;
        }
        g_autofree char *question = g_strconcat("&" RK_DISTANCE_TO_HOST, variable->name, NULL),
                        *answer = site->ask ? site->ask(site->data, question) : g_strdup("0x0");
        const char *digits = answer ? strstr(answer, "0x") : NULL;
        if (digits) {
            return rk_formula_offset(site->formulas, slot, g_ascii_strtoll(digits, NULL, 16));
        }
    }
    return NULL;
}

static bool begins_with(Dwarf_Die *die, unsigned attribute, uint8_t atom, size_t max_ops)
{
    RkLocationRule rule;
    return rk_scope_find_location(die, attribute, 0, &rule) && !rule.is_listed &&
           rule.ops->atom == atom && rule.n_ops <= max_ops;
}

bool rk_region_compile_hosts(RkSite *site, const char *name, RkTerm *term)
{
    RkMeaning meaning = find_meaning(site, name);
    if (meaning.kind == RK_MEANING_IN_CALLER) {
        Dwarf_Die *variable = &meaning.variable.die;
        *term = rk_term_from_storage(site, variable,
                                     rk_storage_of_variable(site, &site->code, variable));
        return true;
    }
    if (meaning.kind != RK_MEANING_IN_HOST) {
        return false;
    }
    // The host's registers are another thread's, so only what is in its frame can be had. An
    // argument is one dereference further.
    Dwarf_Die *variable = &meaning.variable.die;
    RkSite host = *site;
    host.function = meaning.host;
    bool is_in_frame = begins_with(variable, DW_AT_location, DW_OP_fbreg, 2) &&
                       begins_with(&host.function, DW_AT_frame_base, DW_OP_call_frame_cfa, 1),
         is_fixed = !dwarf_hasattr(variable, DW_AT_location) ||
                    begins_with(variable, DW_AT_location, DW_OP_addr, 2);
    host.cfa = is_in_frame ? compile_host_cfa(site) : NULL;
    *term = is_fixed || host.cfa
                ? rk_term_from_storage(&host, variable,
                                       rk_storage_of_variable(&host, &site->code, variable))
                : rk_term_unknown(RK_TRAP_OPTIMISED_OUT);
    return true;
}

char **rk_region_find_bounds(RkSite *site, const char *name)
{
    RkMeaning meaning = find_meaning(site, name);
    if (meaning.kind != RK_MEANING_UNBOUNDED) {
        return NULL;
    }
    RkSourceCache *sources = rk_source_cache_new();
    char **bounds = rk_declared_bounds_find(sources, site->code.binary, &meaning.host, name);
    rk_source_cache_free(sources);
    return bounds;
}
