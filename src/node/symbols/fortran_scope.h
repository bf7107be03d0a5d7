/* fortran_scope.h: what a name means in a Fortran procedure, where gdb cannot tell. It reads no
 * process.
 *
 * GCC makes a function of each OpenMP region, which stands inside its host procedure. The region
 * gets pointers to the host's arrays, but their bounds stay in the host's frame. */
#pragma once

#include "node/symbols/scope.h"

/**
 * Before the name of a region's pointer, this makes a name for Rankle's own questions to gdb. Its
 * address is the distance from that pointer to the CFA of the host's frame.
 */
#define RK_DISTANCE_TO_HOST "_rankle_distance_"

typedef enum {
    RK_MEANING_NONE,      /* It is no variable that the debug information has in scope. */
    RK_MEANING_PLAIN,     /* gdb finds it. */
    RK_MEANING_IN_MODULE, /* It has come by USE statements, or is of the procedure's own module. */
    RK_MEANING_IN_CALLER, /* It is the host's, and this procedure is inlined into its host. */

    /* In an OpenMP region: */
    RK_MEANING_REFERENCE, /* A reference to the host's variable. */
    RK_MEANING_POINTER,   /* A pointer to an array whose type is whole. */
    RK_MEANING_UNBOUNDED, /* A pointer to an array whose bounds are the host's. */
    RK_MEANING_IN_HOST,   /* The region does not have it, but its host does. */
} RkMeaningKind;

typedef struct {
    RkMeaningKind kind;
    RkScopeVariable variable; /* Its name is the one that its module gives it. */
    const char *module;
    Dwarf_Die host;
    unsigned n_levels; /* From this frame out to the caller's. */
} RkMeaning;

/** The arguments are as for rk_scope_find_global_among(). @name is in lower case. */
RkMeaning rk_fortran_scope_find(Dwarf_Die *function, uint64_t address, unsigned inline_depth,
                                const char *name, const RkOtherFiles *others);

/** Finds the one module of @function's binary that defines @name, whether it is used or not. */
RkMeaning rk_fortran_scope_find_anywhere(Dwarf_Die *function, const char *name);
