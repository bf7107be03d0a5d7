/* value_children.h: lists the members or elements of values, as the programmer has written them.
 *
 * gdb's own lists differ from that. They have C++'s access sections and unnamed unions as children,
 * a map's keys and values in turn, and Fortran's arrays with the subscripts of C. */
#pragma once

#include "node/gdb/variable_objects.h"

typedef struct {
    RkVarObject *parent; /* NULL if this rank has nothing to list. */
    int64_t first;       /* The position of the first child that is wanted. */
    GPtrArray *children; /* RkVarObject, which the pool owns. They may lack their texts. */
    char *error;         /* gdb's, if it has refused. */
} RkChildListing;

/**
 * Replaces the children of each RkChildListing in @listings. All ranks are asked at once. If the
 * task is cancelled, they are left unfinished.
 */
void rk_children_list(RkVarPool *pool, GArray *listings);
