#include "node/conditions/site.h"

#include "node/conditions/storage.h"
#include "node/symbols/scope.h"

#include <dwarf.h>
#include <string.h>

static const RkFormula *compile_cfa(RkSite *site, Dwarf_CFI *cfi)
{
    g_autofree Dwarf_Frame *frame = NULL;
    Dwarf_Op *ops;
    size_t n_ops;
    return dwarf_cfi_addrframe(cfi, site->address, &frame) == 0 &&
                   dwarf_frame_cfa(frame, &ops, &n_ops) == 0
               ? rk_storage_compute_ops(site, ops, n_ops)
               : NULL;
}

static bool begins_at(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;) {
        if (start == address) {
            return true;
        }
    }
    return dwarf_entrypc(scope, &start) == 0 && start == address;
}

// gdb's name may have scopes before it, and parameters after it.
static bool is_named(Dwarf_Die *function, const char *name)
{
    const char *own = dwarf_diename(function), *found = own ? g_strrstr(name, own) : NULL;
    return found && (found == name || found[-1] == ':') && strchr("(<", found[strlen(own)]);
}

// At the first instruction of an inlined call, gdb may show the caller's frame.
static unsigned choose_inline_depth(RkSite *site)
{
    g_autoptr(GArray) calls = rk_scope_list_inlined_calls(&site->function, site->address);
    unsigned depth = calls->len;
    while (depth > 0 && site->function_name) {
        Dwarf_Die *call = &g_array_index(calls, Dwarf_Die, depth - 1);
        if (is_named(call, site->function_name) || !begins_at(call, site->address)) {
            break;
        }
        depth--;
    }
    return depth;
}

bool rk_site_init(RkSite *site)
{
    RkBinary *binary = site->code.binary;
    site->formulas = rk_formulas_new();
    if (!binary->debug_info ||
        !rk_debug_info_find_function(binary->debug_info, site->address, &site->function)) {
        return false;
    }
    site->is_fortran = rk_scope_is_fortran(&site->function);
    site->inline_depth = choose_inline_depth(site);
    Dwarf_Addr bias;
    site->cfa = compile_cfa(site, dwfl_module_eh_cfi(binary->module, &bias));
    if (!site->cfa) {
        site->cfa = compile_cfa(site, dwfl_module_dwarf_cfi(binary->module, &bias));
    }
    return site->cfa != NULL;
}

char *rk_site_ask(const RkSite *site, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *expression = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return site->ask ? site->ask(site->data, expression) : NULL;
}

void rk_site_clear(RkSite *site)
{
    g_clear_pointer(&site->formulas, g_ptr_array_unref);
}
