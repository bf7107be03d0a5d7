/* value.h: a variable of a frame, or a part of one: its type, and where its bytes are. */
#pragma once

#include "node/symbols/frame_state.h"

typedef struct {
    Dwarf_Die type; /* Without typedefs and qualifiers. */
    RkObject object;
    bool is_absent; /* An optional argument that was not passed. */
} RkValue;

/** Fails if @variable has no type. One that the compiler has not kept gets an empty object. */
bool rk_value_from_variable(RkFrameState *state, const RkScopeVariable *variable, RkValue *value);

/** Moves from a pointer or a reference to what it points to. Fails for a null one. */
bool rk_value_dereference(RkFrameState *state, RkValue *value);

/** Moves to the member @name of a struct, or of what pointers to one point to. */
bool rk_value_select_member(RkFrameState *state, RkValue *value, const char *name);

/** Tests whether @type is a pointer or a reference. */
bool rk_type_is_pointer(Dwarf_Die *type);
