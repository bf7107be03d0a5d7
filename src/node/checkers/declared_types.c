#include "node/checkers/declared_types.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 32,
    MAX_ENTRIES = 1 << 21,
};

static bool find_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

static bool read_number(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

// Replaces @type by its one member that holds *@offset. An empty base class holds nothing.
static bool enter_member(Dwarf_Die *type, uint64_t *offset)
{
    Dwarf_Die member, inner, found;
    uint64_t found_at = 0;
    int n_found = 0;
    for (int more = dwarf_child(type, &member); more == 0;
         more = dwarf_siblingof(&member, &member)) {
        Dwarf_Word start, size;
        if (read_number(&member, DW_AT_data_member_location, &start) &&
            !dwarf_hasattr(&member, DW_AT_bit_size) && find_type(&member, &inner) &&
            dwarf_aggregate_size(&inner, &size) == 0 && *offset - start < size &&
            !(dwarf_tag(&member) == DW_TAG_inheritance && size == 1)) {
            found = inner;
            found_at = start;
            n_found++;
        }
    }
    if (n_found == 1) {
        *type = found;
        *offset -= found_at;
    }
    return n_found == 1;
}

static bool describe_scalar(Dwarf_Die *type, uint64_t offset, RkScalar *scalar)
{
    Dwarf_Word encoding = 0, size;
    if (dwarf_aggregate_size(type, &size) != 0 || size == 0) {
        return false;
    }
    read_number(type, DW_AT_encoding, &encoding);
    bool is_complex = encoding == DW_ATE_complex_float && size > 1;
    const char *name = dwarf_tag(type) == DW_TAG_pointer_type ? "pointer" : dwarf_diename(type);
    *scalar = (RkScalar){name ? name : "enum", is_complex ? size / 2 : size,
                         is_complex || encoding == DW_ATE_float};
    return offset % scalar->bytes == 0;
}

bool rk_type_find_scalar(Dwarf_Die type, uint64_t offset, RkScalar *scalar)
{
    for (int depth = 0; depth < MAX_DEPTH && dwarf_peel_type(&type, &type) == 0; depth++) {
        Dwarf_Word size;
        switch (dwarf_tag(&type)) {
        case DW_TAG_base_type:
        case DW_TAG_enumeration_type:
        case DW_TAG_pointer_type:
            return describe_scalar(&type, offset, scalar);
        case DW_TAG_array_type:
            // Fortran's allocatable arrays and pointers are descriptors.
            if (dwarf_hasattr(&type, DW_AT_data_location) || !find_type(&type, &type) ||
                dwarf_aggregate_size(&type, &size) != 0 || size == 0) {
                return false;
            }
            offset %= size;
            break;
        case DW_TAG_structure_type:
        case DW_TAG_class_type:
            if (!enter_member(&type, &offset)) {
                return false;
            }
            break;
        default:
            return false;
        }
    }
    return false;
}

typedef struct {
    uint64_t address;
    Dwarf_Die die;
    bool is_ambiguous;
} Static;

struct RkStaticTypes {
    GHashTable *variables;
    size_t n_entries;
};

static void add_variable(RkStaticTypes *types, Dwarf_Die *die)
{
    Dwarf_Attribute attribute, indexed;
    Dwarf_Op *place;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &attribute), &place, &count) != 0 ||
        count != 1) {
        return;
    }
    Static variable = {place->number, *die};
    if (place->atom != DW_OP_addr &&
        (place->atom != DW_OP_addrx || dwarf_getlocation_attr(&attribute, place, &indexed) != 0 ||
         dwarf_formaddr(&indexed, &variable.address) != 0)) {
        return;
    }
    // Several units may describe one variable. Two names at one address are an EQUIVALENCE, or
    // constants that the linker has merged.
    Static *known = g_hash_table_lookup(types->variables, &variable);
    if (known) {
        known->is_ambiguous |= g_strcmp0(dwarf_diename(die), dwarf_diename(&known->die)) != 0;
    } else {
        g_hash_table_add(types->variables, g_memdup2(&variable, sizeof variable));
    }
}

// A COMMON block is left out, since each routine may declare it in another way.
static void add_scope(RkStaticTypes *types, Dwarf_Die *scope, int depth)
{
    Dwarf_Die die;
    for (int more = dwarf_child(scope, &die); more == 0 && types->n_entries++ < MAX_ENTRIES;
         more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable) {
            add_variable(types, &die);
        } else if (depth < MAX_DEPTH && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                                         tag == DW_TAG_namespace || tag == DW_TAG_module)) {
            add_scope(types, &die, depth + 1);
        }
    }
}

RkStaticTypes *rk_static_types_new(const RkBinary *binary)
{
    RkStaticTypes types = {g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    RK_FOREACH_VALUE (RkUnit, unit, binary->units) {
        add_scope(&types, &unit->functions, 0);
    }
    return g_memdup2(&types, sizeof types);
}

void rk_static_types_free(RkStaticTypes *types)
{
    g_hash_table_unref(types->variables);
    g_free(types);
}

bool rk_static_types_find(const RkStaticTypes *types, uint64_t address, const char **name,
                          Dwarf_Die *type)
{
    Static *variable = g_hash_table_lookup(types->variables, &address);
    if (!variable || variable->is_ambiguous || !dwarf_diename(&variable->die)) {
        return false;
    }
    *name = rk_text_intern(dwarf_diename(&variable->die));
    return find_type(&variable->die, type);
}
