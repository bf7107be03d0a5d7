/* symbol_table.h: the functions that a module's ELF symbols name. */
#pragma once

#include "node/target/arch.h"

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct RkSymbolTable RkSymbolTable;

/** Addresses are those of @module's Dwfl, which must outlive the table. */
RkSymbolTable *rk_symbol_table_new(Dwfl_Module *module);
void rk_symbol_table_free(RkSymbolTable *table);

/** Returns the symbol that covers @address, or NULL. Of aliases, the one that users call. */
const char *rk_symbol_table_lookup(const RkSymbolTable *table, uint64_t address);

/**
 * Returns the function of MPI's interface that is nothing but a jump to @target. It is NULL unless
 * there is exactly one. @read takes the table's addresses.
 */
const char *rk_symbol_table_lookup_mpi_jump(const RkSymbolTable *table, uint64_t target,
                                            RkCodeReader read, void *data);

/** Tests whether the module defines functions of MPI's interface. */
bool rk_symbol_table_has_mpi(const RkSymbolTable *table);

/** Tests whether the module calls a Fortran runtime. */
bool rk_symbol_table_has_fortran(const RkSymbolTable *table);
