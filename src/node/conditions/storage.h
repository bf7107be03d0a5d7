/* storage.h: compiles what DWARF says about where an object is. A NULL formula is one that cannot
 * be had at the site. */
#pragma once

#include "node/conditions/site.h"

/** A part of an object that lies in one place. It has an address, a value, or neither. */
typedef struct {
    uint64_t offset, size;
    const RkFormula *address, *value;
} RkPiece;

/** The object has an address, or is in pieces, or neither if the compiler has not kept it. */
typedef struct {
    const RkFormula *address;
    const RkPiece *pieces;
    size_t n_pieces;
    uint64_t offset; /* Of the object among the pieces. */
} RkStorage;

/** @owner has the DWARF of @variable. */
RkStorage rk_storage_of_variable(RkSite *site, const RkLoadedBinary *owner, Dwarf_Die *variable);

/** Returns the part of @storage that begins at @offset. */
RkStorage rk_storage_skip(RkSite *site, const RkStorage *storage, uint64_t offset);

/** Reads the number of 1, 2, 4 or 8 bytes at the start of @storage. */
const RkFormula *rk_storage_read(RkSite *site, const RkStorage *storage, uint8_t size,
                                 bool is_signed);

/**
 * Computes the attribute @name of @die, such as an array's bound, for the object at the address
 * @object, which may be NULL. It may be a constant, an expression or a variable.
 */
const RkFormula *rk_storage_compute(RkSite *site, Dwarf_Die *die, unsigned name,
                                    const RkFormula *object);

/** Computes an expression that belongs to no attribute, such as an unwind rule. */
const RkFormula *rk_storage_compute_ops(RkSite *site, const Dwarf_Op *ops, size_t n_ops);
