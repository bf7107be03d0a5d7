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

/** Finds the abstract entry that @die is an instance of. */
bool rk_die_find_origin(Dwarf_Die *die, Dwarf_Die *origin);

/** Returns the Dwarf_Dies of the site's function, and then @with_outer of all that is around it. */
GArray *rk_die_list_scopes(RkSite *site, bool with_outer);

/** Tests whether an entry in those scopes, or in any of their blocks, passes @test. */
bool rk_die_search_scopes(RkSite *site, bool with_outer, RkDieTest test, const void *data);

/** Replaces the declaration of a struct with its definition, which another unit has. */
bool rk_die_find_definition(const RkSite *site, Dwarf_Die *type);
