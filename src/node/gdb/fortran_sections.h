/* fortran_sections.h: opens a section of a Fortran array that the user has written, as in a(3:9:2).
 *
 * gdb numbers a section's elements from 1. Here each has its subscripts in the whole array, and so
 * an expression that selects it. */
#pragma once

#include "node/gdb/variable_objects.h"

/** Tests whether the source of @object has the form of a section. */
bool rk_fortran_is_section(const RkVarObject *object);

/**
 * Adds to @children those of @object from the position @first on. They lie along its last triplet,
 * as gdb prints them. Returns false if it is no section, or its bounds cannot be found.
 */
bool rk_fortran_section_list(RkVarPool *pool, const RkVarObject *object, int64_t first,
                             GPtrArray *children);

/** If @object, which gdb has failed to print, is a section such as cells(:)%mass, lets it open. */
void rk_fortran_section_keep_open(RkVarObject *object);
