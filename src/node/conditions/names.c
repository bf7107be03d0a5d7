#include "node/conditions/names.h"

#include "common/base/scoped.h"
#include "common/base/truth_values.h"
#include "node/conditions/die_search.h"
#include "node/conditions/omp_region.h"
#include "node/symbols/scope.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

static const char *read_linkage_name(Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(variable, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(variable);
}

// A program that uses a library's variable gets a copy, which the library then uses too.
static uint64_t find_copy(const RkSite *site, const RkLoadedBinary *owner, Dwarf_Die *variable)
{
    const RkBinary *program = site->program.binary;
    const char *wanted = read_linkage_name(variable);
    if (!program || program == owner->binary ||
        !dwarf_hasattr_integrate(variable, DW_AT_external)) {
        return 0;
    }
    for (int i = dwfl_module_getsymtab(program->module); i-- > 1;) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(program->module, i, &symbol, &address, NULL, NULL, NULL);
        if (g_strcmp0(name, wanted) == 0 && symbol.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
            GELF_ST_BIND(symbol.st_info) != STB_LOCAL) {
            return address + site->program.bias;
        }
    }
    return 0;
}

static bool is_instance(Dwarf_Die *die, const void *variable)
{
    Dwarf_Die origin;
    return rk_die_find_origin(die, &origin) && origin.addr == ((const Dwarf_Die *)variable)->addr;
}

static RkTerm compile_variable(RkSite *site, const RkLoadedBinary *owner, Dwarf_Die *variable)
{
    uint64_t copy = find_copy(site, owner, variable);
    return rk_term_from_storage(site, variable,
                                copy ? (RkStorage){rk_formula_constant(site->formulas, copy)}
                                     : rk_storage_of_variable(site, owner, variable));
}

static bool find_local(RkSite *site, const char *name, Dwarf_Die *found)
{
    g_autoptr(GArray) variables =
        rk_scope_list_variables(&site->function, site->address, site->inline_depth);
    bool is_found = false;
    RK_FOREACH_VALUE (const RkScopeVariable, variable, variables) {
        if (g_str_equal(variable->name, name)) {
            *found = variable->die;
            is_found = true;
        }
    }
    return is_found;
}

static bool find_member_of_this(RkSite *site, const char *name, RkTerm *member)
{
    Dwarf_Die variable, pointer, class;
    if (site->is_fortran || !find_local(site, "this", &variable) ||
        !rk_scope_find_type(&variable, &pointer) || !rk_scope_find_type(&pointer, &class) ||
        !rk_type_may_have_member(site, &class, name)) {
        return false;
    }
    RkTerm object = compile_variable(site, &site->code, &variable);
    *member = rk_term_select_member(site, &object, name);
    return true;
}

static bool is_named(Dwarf_Die *die, const char *name)
{
    return g_strcmp0(dwarf_diename(die), name) == 0;
}

static bool is_module(Dwarf_Die *die, const void *name)
{
    return dwarf_tag(die) == DW_TAG_module && is_named(die, name) &&
           !dwarf_hasattr(die, DW_AT_declaration);
}

static bool is_variable(Dwarf_Die *die, const void *name)
{
    int tag = dwarf_tag(die);
    return (tag == DW_TAG_variable || tag == DW_TAG_constant) && is_named(die, name);
}

static bool find_in_module(RkSite *site, const char *name, const char *last, Dwarf_Die *variable)
{
    g_autofree char *module_name = g_strndup(name, last - name - strlen("::"));
    Dwarf_Die module;
    return rk_die_search_binary(site->code.binary, is_module, module_name, &module) &&
           rk_die_search_unit(&module, is_variable, last, variable);
}

typedef struct {
    const char *name;
    uint64_t address;   // As the binary has it.
    const char *symbol; // That begins there, or NULL.
} Static;

static bool is_static(Dwarf_Die *die, const void *data)
{
    const Static *wanted = data;
    RkLocationRule rule;
    if (!is_variable(die, wanted->name)) {
        return false;
    }
    if (rk_scope_find_location(die, DW_AT_location, 0, &rule) && rule.ops->atom == DW_OP_addr) {
        return rule.n_ops == 1 && rule.ops->number == wanted->address;
    }
    return g_strcmp0(read_linkage_name(die), wanted->symbol) == 0;
}

static bool find_static(const RkLoadedBinary *owner, const char *name, uint64_t address,
                        Dwarf_Die *variable)
{
    GElf_Sym symbol;
    GElf_Off offset = 0;
    Static wanted = {name, address - owner->bias};
    wanted.symbol = owner->binary ? dwfl_module_addrinfo(owner->binary->module, wanted.address,
                                                         &offset, &symbol, NULL, NULL, NULL)
                                  : NULL;
    return wanted.symbol && offset == 0 &&
           rk_die_search_binary(owner->binary, is_static, &wanted, variable);
}

static bool compile_static(RkSite *site, const char *last, uint64_t address, RkTerm *term)
{
    Dwarf_Die variable;
    if (site->ask ? !find_static(&site->code, last, address, &variable) &&
                        !find_static(&site->program, last, address, &variable)
                  : !rk_die_search_binary(site->code.binary, is_variable, last, &variable)) {
        return false;
    }
    *term = rk_term_from_storage(site, &variable,
                                 (RkStorage){rk_formula_constant(site->formulas, address)});
    return true;
}

typedef struct {
    RkSite *site;
    const char *name, *last;
    RkTerm *term;
} Constant;

static bool compile_constant(const Constant *wanted, Dwarf_Die *typed, Dwarf_Die *constant)
{
    RkSite *site = wanted->site;
    if (!is_named(constant, wanted->last) ||
        !dwarf_hasattr_integrate(constant, DW_AT_const_value)) {
        return false;
    }
    RkTerm term =
        rk_term_from_storage(site, typed, rk_storage_of_variable(site, &site->code, constant));
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (term.kind == RK_TERM_REAL) {
        g_ascii_formatd(digits, sizeof digits, "%.17e", rk_formula_to_real(term.value, term.size));
    } else if (term.kind == RK_TERM_INTEGER) {
        g_snprintf(digits, sizeof digits, "%" PRId64, (int64_t)term.value->number);
    } else {
        return false;
    }
    term.has_names |= typed != constant;
    *wanted->term = term;
    g_autofree char *agrees = rk_site_ask(site, "(%s)==%s", wanted->name, digits);
    return !site->ask || rk_truth_parse(agrees);
}

// Each instance of a template has its own constants, so one counts if gdb agrees with its value.
static bool has_constant(Dwarf_Die *die, const void *wanted)
{
    Dwarf_Die child;
    for (int more = dwarf_tag(die) == DW_TAG_enumeration_type ? dwarf_child(die, &child) : 1;
         more == 0; more = dwarf_siblingof(&child, &child)) {
        if (compile_constant(wanted, die, &child)) {
            return true;
        }
    }
    return dwarf_tag(die) != DW_TAG_enumerator && compile_constant(wanted, die, die);
}

// After link-time optimisation, a variable's place is in an entry of another unit.
static RkTerm compile_global(RkSite *site, Dwarf_Die variable)
{
    Dwarf_Die abstract = variable;
    if (!dwarf_hasattr(&variable, DW_AT_location) && !dwarf_hasattr(&variable, DW_AT_const_value)) {
        rk_die_search_binary(site->code.binary, is_instance, &abstract, &variable);
    }
    return compile_variable(site, &site->code, &variable);
}

// Returns 0 for a name without an address, and if gdb cannot be asked.
static uint64_t ask_address(const RkSite *site, const char *name)
{
    g_autofree char *printed = rk_site_ask(site, "&%s", name);
    const char *digits = printed ? strstr(printed, "0x") : NULL;
    return digits ? g_ascii_strtoull(digits, NULL, 16) : 0;
}

// A thread-local variable and a reference have no fixed address to compare.
static bool may_be_at(const RkTerm *term, uint64_t address)
{
    const RkFormula *own = term->storage.address;
    return own && address && (own->op != RK_OP_CONSTANT || own->number == address);
}

// gdb knows the rules for namespaces, templates and other files, so its answer decides. The
// @likeliest variable spares a search, and may be NULL.
static RkTerm compile_as_gdb(RkSite *site, const char *name, const char *last, Dwarf_Die *likeliest)
{
    uint64_t address = ask_address(site, name);
    RkTerm term = likeliest ? compile_global(site, *likeliest) : rk_term_unknown(RK_TRAP_NAME);
    if (term.kind != RK_TERM_UNKNOWN && (!site->ask || may_be_at(&term, address))) {
        return term;
    }
    RkTrapReason reason = term.kind == RK_TERM_UNKNOWN ? term.reason : RK_TRAP_NAME;
    return (!address &&
            rk_die_search_scopes(site, true, has_constant, &(Constant){site, name, last, &term})) ||
                   ((address || (!site->ask && !likeliest)) &&
                    compile_static(site, last, address, &term))
               ? term
               : rk_term_unknown(reason);
}

static bool is_in_frame(Dwarf_Die *die, const char *name)
{
    RkLocationRule rule;
    return is_named(die, name) && rk_scope_find_location(die, DW_AT_location, 0, &rule) &&
           !rule.is_listed && rule.ops->atom == DW_OP_fbreg;
}

// A procedure that another one contains has a link to that host's frame.
static bool compile_hosts(RkSite *site, const char *name, RkTerm *term)
{
    g_autofree Dwarf_Die *scopes = NULL;
    RkLocationRule base;
    Dwarf_Die die;
    if (site->inline_depth > 0 || !dwarf_hasattr(&site->function, DW_AT_static_link) ||
        dwarf_getscopes_die(&site->function, &scopes) < 2 ||
        !rk_scope_find_location(&scopes[1], DW_AT_frame_base, 0, &base) ||
        base.ops->atom != DW_OP_call_frame_cfa) {
        return false;
    }
    RkSite host = *site;
    host.function = scopes[1];
    host.cfa = rk_storage_compute(site, &site->function, DW_AT_static_link, NULL);
    for (int more = host.cfa ? dwarf_child(&host.function, &die) : 1; more == 0;
         more = dwarf_siblingof(&die, &die)) {
        if (is_in_frame(&die, name)) {
            *term = compile_variable(&host, &site->code, &die);
            return true;
        }
    }
    return false;
}

// An enumerator, a using-declaration or an extern in an inner block hides a local variable.
static bool may_hide(Dwarf_Die *die, const void *name)
{
    Dwarf_Attribute link;
    Dwarf_Die target;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_imported_declaration) {
        return dwarf_formref_die(dwarf_attr(die, DW_AT_import, &link), &target) &&
               is_named(&target, name);
    }
    return is_named(die, name) &&
           (tag == DW_TAG_enumerator ||
            (tag == DW_TAG_variable && dwarf_hasattr(die, DW_AT_declaration)));
}

RkTerm rk_name_compile(RkSite *site, const char *name)
{
    const char *separator = g_strrstr(name, "::"), *last = separator ? separator + 2 : name;
    RkScopeVariable global;
    RkTerm term = rk_term_unknown(RK_TRAP_NAME);
    if (!separator && rk_region_compile_hosts(site, name, &term)) {
        return term;
    }
    if (!separator && find_local(site, name, &global.die)) {
        return !site->is_fortran && rk_die_search_scopes(site, false, may_hide, name)
                   ? rk_term_unknown(RK_TRAP_NAME)
                   : compile_variable(site, &site->code, &global.die);
    }
    bool is_member = !separator && find_member_of_this(site, name, &term);
    if (is_member && (term.kind != RK_TERM_UNKNOWN || term.reason != RK_TRAP_NAME)) {
        return term;
    }
    bool is_global = separator
                         ? site->is_fortran && find_in_module(site, name, last, &global.die)
                         : !is_member && rk_scope_find_global(&site->function, site->address,
                                                              site->inline_depth, name, &global);
    if (!is_global && site->is_fortran && compile_hosts(site, name, &term)) {
        return term;
    }
    return is_global && site->is_fortran
               ? compile_global(site, global.die)
               : compile_as_gdb(site, name, last, is_global ? &global.die : NULL);
}
