#include "node/conditions/term.h"

#include "node/conditions/die_search.h"
#include "node/symbols/scope.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 32,
};

static bool describe_number(Dwarf_Die *type, RkTerm *term)
{
    Dwarf_Die underlying;
    bool is_enum = dwarf_tag(type) == DW_TAG_enumeration_type;
    uint64_t encoding = 0, size = 0;
    rk_scope_read_constant(type, DW_AT_byte_size, &size);
    rk_scope_read_constant(is_enum && rk_scope_find_type(type, &underlying) ? &underlying : type,
                           DW_AT_encoding, &encoding);
    term->kind = encoding == DW_ATE_float ? RK_TERM_REAL : RK_TERM_INTEGER;
    term->size = size;
    term->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    term->is_logical = encoding == DW_ATE_boolean;
    term->has_names = is_enum || encoding == DW_ATE_UTF || (size == 1 && !term->is_logical);
    bool is_integer = term->is_signed || term->is_logical || encoding == DW_ATE_unsigned ||
                      encoding == DW_ATE_unsigned_char || encoding == DW_ATE_UTF;
    return (is_integer && (size == 1 || size == 2)) ||
           ((is_integer || encoding == DW_ATE_float) && (size == 4 || size == 8));
}

// @type has no typedefs or qualifiers.
static RkTerm make_term(RkSite *site, Dwarf_Die *type, RkStorage storage)
{
    RkTerm term = {RK_TERM_OBJECT, .type = *type, .storage = storage};
    int tag = dwarf_tag(type);
    bool is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
    if (!storage.address && !storage.pieces) {
        return rk_term_unknown(RK_TRAP_OPTIMISED_OUT);
    }
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
        tag == DW_TAG_array_type) {
        return term;
    }
    if (tag == DW_TAG_pointer_type || is_reference) {
        term = (RkTerm){RK_TERM_POINTER, .size = sizeof(uint64_t), .storage = storage};
        if (!rk_scope_find_type(type, &term.type)) {
            term.type = (Dwarf_Die){0};
        }
    } else if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) ||
               !describe_number(type, &term)) {
        return rk_term_unknown(RK_TRAP_TYPE);
    }
    term.value = rk_storage_read(site, &storage, term.size, term.is_signed);
    return !term.value    ? rk_term_unknown(RK_TRAP_OPTIMISED_OUT)
           : is_reference ? rk_term_dereference(site, &term)
                          : term;
}

RkTerm rk_term_from_storage(RkSite *site, Dwarf_Die *typed, RkStorage storage)
{
    Dwarf_Die type;
    return rk_scope_find_type(typed, &type) ? make_term(site, &type, storage)
                                            : rk_term_unknown(RK_TRAP_TYPE);
}

RkTerm rk_term_dereference(RkSite *site, const RkTerm *pointer)
{
    Dwarf_Die type = pointer->type;
    if (pointer->kind != RK_TERM_POINTER || !type.addr) {
        return rk_term_refuse(pointer);
    }
    return make_term(
        site, &type,
        (RkStorage){rk_formula(site->formulas, (RkFormula){RK_OP_NOT_NULL, .a = pointer->value})});
}

RkTerm rk_term_take_address(const RkTerm *term)
{
    if (term->kind == RK_TERM_UNKNOWN || !term->storage.address) {
        return rk_term_refuse(term);
    }
    bool keeps_type = term->kind != RK_TERM_POINTER && term->n_indexed == 0;
    return (RkTerm){RK_TERM_POINTER, .value = term->storage.address, .size = sizeof(uint64_t),
                    .type = keeps_type ? term->type : (Dwarf_Die){0}};
}

// Reads the fewest bytes that hold the field. Before DWARF 4 its place counts from the top bit.
static RkTerm read_bit_field(RkSite *site, Dwarf_Die *member, RkStorage storage, uint64_t width)
{
    RkFormulas *all = site->formulas;
    RkTerm term = rk_term_from_storage(site, member, (RkStorage){rk_formula_constant(all, 0)});
    uint64_t first = 0, from_top, unit = term.size;
    if (rk_scope_read_constant(member, DW_AT_bit_offset, &from_top)) {
        rk_scope_read_constant(member, DW_AT_byte_size, &unit);
        first = 8 * unit - from_top - width;
    }
    rk_scope_read_constant(member, DW_AT_data_bit_offset, &first);
    uint8_t size = 1;
    while (size < sizeof(uint64_t) && 8U * size < first % 8 + width) {
        size *= 2;
    }
    storage = rk_storage_skip(site, &storage, first / 8);
    const RkFormula *bits = rk_storage_read(site, &storage, size, false);
    if (term.kind != RK_TERM_INTEGER || !bits || width == 0 || first % 8 + width > 64) {
        return rk_term_refuse(&term);
    }
    bits = rk_formula_binary(all, RK_OP_SHIFT_LEFT, bits,
                             rk_formula_constant(all, 64 - first % 8 - width));
    term.value = rk_formula(all, (RkFormula){RK_OP_SHIFT_RIGHT, .is_signed = term.is_signed,
                                             .a = bits, .b = rk_formula_constant(all, 64 - width)});
    term.storage = (RkStorage){0};
    return term;
}

// Reads a member or a base class. A virtual base, a static member and a method have no offset.
static RkTerm read_member(RkSite *site, const RkStorage *whole, Dwarf_Die *member)
{
    uint64_t offset = 0, width;
    int tag = dwarf_tag(member);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(member, DW_AT_declaration) ||
        (dwarf_hasattr(member, DW_AT_data_member_location) &&
         !rk_scope_read_constant(member, DW_AT_data_member_location, &offset))) {
        return rk_term_unknown(RK_TRAP_NAME);
    }
    RkStorage storage = rk_storage_skip(site, whole, offset);
    return rk_scope_read_constant(member, DW_AT_bit_size, &width)
               ? read_bit_field(site, member, storage, width)
               : rk_term_from_storage(site, member, storage);
}

// Returns false if @type surely lacks the member. @whole is NULL if the struct's place is unknown.
static bool search_members(RkSite *site, Dwarf_Die type, const RkStorage *whole, const char *name,
                           RkTerm *found, int nesting)
{
    *found = rk_term_unknown(RK_TRAP_TYPE);
    if (nesting == MAX_NESTING ||
        (dwarf_hasattr(&type, DW_AT_declaration) && !rk_die_find_definition(site, &type))) {
        return true;
    }
    Dwarf_Die die, inner;
    for (int more = dwarf_child(&type, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        if (g_strcmp0(dwarf_diename(&die), name) == 0) {
            *found = whole ? read_member(site, whole, &die) : *found;
            return true;
        }
    }
    for (int more = dwarf_child(&type, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if ((tag != DW_TAG_inheritance && (tag != DW_TAG_member || dwarf_diename(&die))) ||
            !rk_scope_find_type(&die, &inner)) {
            continue;
        }
        RkTerm part = whole ? read_member(site, whole, &die) : (RkTerm){0};
        if (search_members(site, inner, part.kind == RK_TERM_OBJECT ? &part.storage : NULL, name,
                           found, nesting + 1)) {
            return true;
        }
    }
    return false;
}

RkTerm rk_term_select_member(RkSite *site, const RkTerm *term, const char *name)
{
    RkTerm object = *term, member;
    for (int nesting = 0; object.kind == RK_TERM_POINTER && nesting < MAX_NESTING; nesting++) {
        object = rk_term_dereference(site, &object);
    }
    if (object.kind != RK_TERM_OBJECT || dwarf_tag(&object.type) == DW_TAG_array_type) {
        return rk_term_refuse(&object);
    }
    return search_members(site, object.type, &object.storage, name, &member, 0)
               ? member
               : rk_term_unknown(RK_TRAP_NAME);
}

bool rk_type_may_have_member(RkSite *site, Dwarf_Die *type, const char *name)
{
    return search_members(site, *type, NULL, name, &(RkTerm){0}, 0);
}
