/* term.h: a part of an expression that has been compiled: its type, and its value or its place. */
#pragma once

#include "node/conditions/storage.h"

typedef enum {
    RK_TERM_UNKNOWN, /* Only gdb can evaluate it. */
    RK_TERM_INTEGER,
    RK_TERM_REAL,
    RK_TERM_POINTER,
    RK_TERM_OBJECT, /* A struct or an array. */
} RkTermKind;

typedef struct {
    RkTermKind kind;
    RkTrapReason reason; /* Why it is unknown. */

    /* Of a number or a pointer. */
    const RkFormula *value;
    uint8_t size;
    bool is_signed;
    bool is_logical;
    bool has_names; /* gdb prints more than its number, as for a character or an enum. */

    Dwarf_Die type; /* Of an object, or of what a pointer points to. All zeros for none. */
    RkStorage storage;
    unsigned n_indexed; /* The dimensions of a C array that subscripts have used up. */
} RkTerm;

static inline RkTerm rk_term_unknown(RkTrapReason reason)
{
    return (RkTerm){RK_TERM_UNKNOWN, reason};
}

/** Returns why an operation cannot take @term. */
static inline RkTerm rk_term_refuse(const RkTerm *term)
{
    return rk_term_unknown(term->kind == RK_TERM_UNKNOWN ? term->reason : RK_TRAP_TYPE);
}

/** Returns the object in @storage, whose type is that which the entry @typed has. */
RkTerm rk_term_from_storage(RkSite *site, Dwarf_Die *typed, RkStorage storage);

RkTerm rk_term_dereference(RkSite *site, const RkTerm *pointer);
RkTerm rk_term_take_address(const RkTerm *term);

/** Returns the member @name of a struct, or of what pointers to one point to. */
RkTerm rk_term_select_member(RkSite *site, const RkTerm *term, const char *name);

/** Tests whether the struct @type has anything called @name, or may have. */
bool rk_type_may_have_member(RkSite *site, Dwarf_Die *type, const char *name);
