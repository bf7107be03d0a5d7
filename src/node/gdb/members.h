/* members.h: finds what one element of a value is made of, down to its numbers. */
#pragma once

#include "node/gdb/value_query.h"

enum {
    /** The most containers that are read in one value, since each takes several questions. */
    RK_MAX_CONTAINERS = 256,
};

/**
 * Describes the query's element, which has @type and is at the address of the query's shape. Every
 * member becomes one of that shape's leaves, containers or omissions, unless it is a pointer.
 */
void rk_members_describe(RkValueQuery *query, const RkType *type);
