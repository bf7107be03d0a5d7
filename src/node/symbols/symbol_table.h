/* symbol_table.h: the functions that a module's ELF symbols name. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct RkSymbolTable RkSymbolTable;

/** Addresses are those of @module's Dwfl, which must outlive the table. */
RkSymbolTable *rk_symbol_table_new(Dwfl_Module *module);
void rk_symbol_table_free(RkSymbolTable *table);

/** Returns the symbol that covers @address, or NULL. Of aliases, the one that users call. */
const char *rk_symbol_table_lookup(const RkSymbolTable *table, uint64_t address);

/** Tests whether the module calls a Fortran runtime. */
bool rk_symbol_table_has_fortran(const RkSymbolTable *table);
