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

static char *ask(const RkSite *site, const char *format, ...) G_GNUC_PRINTF(2, 3);

static char *ask(const RkSite *site, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *expression = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return site->ask(site->data, expression);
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

// gdb knows the rules for namespaces and other files. Its answer counts if a variable is there.
static bool compile_static(RkSite *site, const char *name, const char *last, RkTerm *term)
{
    Dwarf_Die variable;
    uint64_t address = 0;
    if (site->ask) {
        g_autofree char *printed = ask(site, "&%s", name);
        const char *digits = printed ? strstr(printed, "0x") : NULL;
        address = digits ? g_ascii_strtoull(digits, NULL, 16) : 0;
    }
    if (site->ask ? !find_static(&site->code, last, address, &variable) &&
                        !find_static(&site->program, last, address, &variable)
                  : !rk_die_search_binary(site->code.binary, is_variable, last, &variable)) {
        return false;
    }
    *term = rk_term_from_storage(site, &variable,
                                 (RkStorage){rk_formula_constant(site->formulas, address)});
    return true;
}

static bool has_enumerator(Dwarf_Die *die, const void *name)
{
    Dwarf_Die child;
    for (int more = dwarf_tag(die) == DW_TAG_enumeration_type ? dwarf_child(die, &child) : 1;
         more == 0; more = dwarf_siblingof(&child, &child)) {
        if (is_named(&child, name)) {
            return true;
        }
    }
    return false;
}

static bool is_constant(Dwarf_Die *die, const void *name)
{
    return dwarf_hasattr(die, DW_AT_const_value) && is_named(die, name);
}

// The first constant of that name counts if gdb agrees with its value.
static bool compile_constant(RkSite *site, const char *name, const char *last, RkTerm *term)
{
    Dwarf_Die unit, constant, enumeration;
    if (!dwarf_diecu(&site->function, &unit, NULL, NULL) ||
        !rk_die_search_unit(&unit, is_constant, last, &constant)) {
        return false;
    }
    bool is_enumerator = dwarf_tag(&constant) == DW_TAG_enumerator &&
                         rk_die_search_unit(&unit, has_enumerator, last, &enumeration);
    *term = rk_term_from_storage(site, is_enumerator ? &enumeration : &constant,
                                 rk_storage_of_variable(site, &site->code, &constant));
    if (term->kind != RK_TERM_INTEGER && term->kind != RK_TERM_REAL) {
        return false;
    }
    term->has_names |= is_enumerator;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (term->kind == RK_TERM_REAL) {
        g_ascii_formatd(digits, sizeof digits, "%.17e",
                        rk_formula_to_real(term->value, term->size));
    } else {
        g_snprintf(digits, sizeof digits, "%" PRId64, (int64_t)term->value->number);
    }
    g_autofree char *agrees = site->ask ? ask(site, "(%s)==%s", name, digits) : NULL;
    return !site->ask || rk_truth_parse(agrees);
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
        return compile_variable(site, &site->code, &global.die);
    }
    bool is_member = !separator && find_member_of_this(site, name, &term);
    if (is_member && (term.kind != RK_TERM_UNKNOWN || term.reason != RK_TRAP_NAME)) {
        return term;
    }
    if (separator ? site->is_fortran && find_in_module(site, name, last, &global.die)
                  : !is_member && rk_scope_find_global(&site->function, site->address,
                                                       site->inline_depth, name, &global)) {
        return compile_variable(site, &site->code, &global.die);
    }
    return compile_constant(site, name, last, &term) || compile_static(site, name, last, &term)
               ? term
               : rk_term_unknown(RK_TRAP_NAME);
}
