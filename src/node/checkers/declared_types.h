/* declared_types.h: what a variable is declared to hold, by the debug information. */
#pragma once

#include "node/doctor/binary.h"

/** A number, an enumeration or a pointer. Of a complex number, one part. */
typedef struct {
    const char *name; /* Of its type. The binary owns it. */
    uint64_t bytes;
    bool is_real;
} RkScalar;

/** Finds the scalar that begins at @offset of @type. Fails where it could be several, as in a
 * union. */
bool rk_type_find_scalar(Dwarf_Die type, uint64_t offset, RkScalar *scalar);

/** The global and static variables of a binary, by their addresses. */
typedef struct RkStaticTypes RkStaticTypes;

RkStaticTypes *rk_static_types_new(const RkBinary *binary);
void rk_static_types_free(RkStaticTypes *types);

/** Finds the variable that begins at @address, if there is just one. Its @name is interned. */
bool rk_static_types_find(const RkStaticTypes *types, uint64_t address, const char **name,
                          Dwarf_Die *type);
