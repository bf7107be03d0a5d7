/* die_search.h: searches a binary's DWARF for what the scopes around a site do not have. */
#pragma once

#include "node/conditions/site.h"

typedef bool (*RkDieTest)(Dwarf_Die *die, const void *data);

/**
 * Finds an entry of @unit that passes @test. Looks into namespaces, modules and types, but not into
 * functions.
 */
bool rk_die_search_unit(Dwarf_Die *unit, RkDieTest test, const void *data, Dwarf_Die *found);

/** The same in all units of @binary. */
bool rk_die_search_binary(const RkBinary *binary, RkDieTest test, const void *data,
                          Dwarf_Die *found);

/** Replaces the declaration of a struct with its definition, which another unit has. */
bool rk_die_find_definition(const RkSite *site, Dwarf_Die *type);
