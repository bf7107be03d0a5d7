#include "node/symbols/value.h"

#include "node/symbols/scalar_text.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 16,
};

// With an argument that is both OPTIONAL and VALUE, gfortran passes a hidden flag, _NAME or .NAME.
static bool is_flagged_absent(RkFrameState *state, const RkScopeVariable *variable)
{
    Dwarf_Die die = variable->die, type;
    while (dwarf_siblingof(&die, &die) == 0) {
        const char *name = dwarf_diename(&die);
        RkObject object;
        uint8_t is_present;
        if (name && (*name == '_' || *name == '.') && g_str_equal(name + 1, variable->name) &&
            rk_scope_find_type(&die, &type) && rk_scalar_encoding(&type) == DW_ATE_boolean) {
            return rk_frame_state_locate(state, &die, &object) &&
                   rk_frame_state_read(state, &object, &is_present, 1) && !is_present;
        }
    }
    return false;
}

bool rk_value_from_variable(RkFrameState *state, const RkScopeVariable *variable, RkValue *value)
{
    Dwarf_Die die = variable->die;
    *value = (RkValue){0};
    if (!rk_scope_find_type(&die, &value->type)) {
        return false;
    }
    if (!rk_frame_state_locate(state, &die, &value->object)) {
        value->object = (RkObject){0};
    }
    value->is_absent = variable->is_argument && rk_scope_is_fortran(&die) &&
                       ((value->object.is_in_memory && !value->object.address) ||
                        is_flagged_absent(state, variable));
    return true;
}

bool rk_type_is_pointer(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

bool rk_value_dereference(RkFrameState *state, RkValue *value)
{
    RkValue target = {.object.is_in_memory = true};
    if (!rk_type_is_pointer(&value->type) || !rk_scope_find_type(&value->type, &target.type) ||
        !rk_frame_state_read(state, &value->object, &target.object.address, sizeof(uint64_t)) ||
        !target.object.address) {
        return false;
    }
    *value = target;
    return true;
}

// A bit field, a static member and a virtual base have no plain offset.
static bool enter(Dwarf_Die *member, RkValue *value)
{
    uint64_t offset = 0;
    if (dwarf_hasattr(member, DW_AT_bit_size) || dwarf_hasattr(member, DW_AT_declaration) ||
        (dwarf_hasattr(member, DW_AT_data_member_location) &&
         !rk_scope_read_constant(member, DW_AT_data_member_location, &offset))) {
        return false;
    }
    value->object = rk_object_skip(&value->object, offset);
    return rk_scope_find_type(member, &value->type);
}

static bool find_member(RkValue *value, const char *name, int depth)
{
    Dwarf_Die type = value->type, die;
    for (int more = dwarf_child(&type, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        if (g_strcmp0(dwarf_diename(&die), name) == 0) {
            return dwarf_tag(&die) == DW_TAG_member && enter(&die, value);
        }
    }
    // Then the bases, and the structs and unions without a name.
    for (int more = dwarf_child(&type, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        RkValue inner = *value;
        if ((dwarf_tag(&die) == DW_TAG_inheritance ||
             (dwarf_tag(&die) == DW_TAG_member && !dwarf_diename(&die))) &&
            depth < MAX_NESTING && enter(&die, &inner) && find_member(&inner, name, depth + 1)) {
            *value = inner;
            return true;
        }
    }
    return false;
}

bool rk_value_select_member(RkFrameState *state, RkValue *value, const char *name)
{
    RkValue whole = *value;
    for (int depth = 0; !value->is_absent && depth < MAX_NESTING; depth++) {
        RkValue part = whole;
        if (rk_type_is_pointer(&whole.type)) {
            if (!rk_value_dereference(state, &whole)) {
                return false;
            }
        } else if (find_member(&part, name, 0)) {
            *value = part;
            return true;
        } else if (!rk_scope_is_fortran(&state->function) || !find_member(&whole, "_data", 0)) {
            return false; // gfortran keeps the object of a CLASS variable under that name.
        }
    }
    return false;
}
