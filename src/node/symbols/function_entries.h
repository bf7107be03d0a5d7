/* function_entries.h: where control enters each function of a compile unit. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** A function, or one piece of an inlined copy of it. Its texts belong to the DWARF. */
typedef struct {
    uint64_t address;     /* Past the prologue. */
    const char *name;     /* Without its scope. */
    const char *file;     /* That defines it, as the line table spells it. */
    const char *row_file; /* This and row_line are what the line table says of the address. */
    uint32_t row_line;
    uint32_t first_line; /* Of its definition, or 0. */
    int32_t host;        /* The index of the function that it is inlined into, or -1. */
    /* Nobody writes its calls: it is a destructor, copies or moves an object, or the compiler has
     * made it up. */
    bool is_implicit;
} RkFunctionEntry;

/**
 * Returns the RkFunctionEntry list of the @unit that has the line table. Its @functions are in the
 * same entry, or in its other half in a .dwo file. A host comes before what is inlined into it.
 */
GArray *rk_function_entries_list(Dwarf_Die unit, Dwarf_Die functions);
