/* module.h: one executable or library, parsed once however many processes have it loaded.
 *
 * Addresses are the ELF file's own, so they are the same for every process. Everything is read on
 * first use and then remembered. Not thread-safe, as libdw is not. */
#pragma once

#include "common/model/frame.h"
#include "node/symbols/image.h"

#include <elfutils/libdw.h>

typedef struct RkModule RkModule;

/** Takes all parts of @image, which @snapshot has mapped at @header. */
RkModule *rk_module_new(RkImage image, const RkSnapshot *snapshot, const RkMapping *header);
void rk_module_free(RkModule *module);

/** Returns the file's name without its folder. Interned. */
const char *rk_module_name(const RkModule *module);

/** Returns the file, or NULL. The module owns it. */
Elf *rk_module_elf(const RkModule *module);

/** Returns what has been lost so far for want of the file or its debug files, or NULL. */
const char *rk_module_problem(const RkModule *module);

/** Returns when the file was last written, in microseconds since 1970, or 0. */
int64_t rk_module_modified_us(const RkModule *module);

/** Returns the address that code at @file_offset has in the ELF file. */
uint64_t rk_module_address(const RkModule *module, uint64_t file_offset);

/** Reads code or constants from the file. A core holds neither. */
bool rk_module_read(const RkModule *module, uint64_t address, void *buffer, size_t size);

/** The same, but only from the parts that a process cannot write to. */
bool rk_module_read_constant(const RkModule *module, uint64_t address, void *buffer, size_t size);

/** Returns the unwind rules at @address, or NULL. The module owns them. */
Dwarf_Frame *rk_module_unwind_rules(RkModule *module, uint64_t address);

/**
 * Returns the RkFrames at @address, outermost first; at least one. The module owns them. Without
 * @with_lines only the symbol table is read, which spares loading the DWARF.
 */
const GArray *rk_module_describe(RkModule *module, uint64_t address, bool with_lines);

/** Finds the function at @address, and that address as its DWARF has it, if the DWARF is loaded. */
bool rk_module_find_function(RkModule *module, uint64_t address, Dwarf_Die *function,
                             uint64_t *dwarf_address);

/** Finds where that function begins and where its prologue ends, as its DWARF has them. */
bool rk_module_find_prologue(RkModule *module, uint64_t address, uint64_t *entry, uint64_t *body);

/** Returns the address of the function or variable @name, or 0. Remembers nothing. */
uint64_t rk_module_find_symbol(RkModule *module, const char *name);

/** Tests whether reading @module would now hang; or, if a file system @has_recovered, whether one
 * had kept it from being read. */
bool rk_module_is_outdated(const RkModule *module, bool has_recovered);
