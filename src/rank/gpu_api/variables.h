/* variables.h: the global and static variables, by the symbol tables of their modules. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uintptr_t start, size;
    const char *name;
} RkVariable;

bool rk_variables_find(uintptr_t address, RkVariable *variable);

/** Tests whether the module of the variable at @address is still the one whose symbols were read.
 * This is slow. */
bool rk_variables_are_current(uintptr_t address);
