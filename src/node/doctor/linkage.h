/* linkage.h: what an ELF file has and needs, as far as that takes no debug information. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RK_SYMBOL_ABSENT,
    RK_SYMBOL_IMPORTED,
    RK_SYMBOL_DEFINED,
} RkSymbolUse;

/** Returns the use of the first symbol that matches @patterns. A weak import is none. */
RkSymbolUse rk_file_find_symbol(const char *path, const char *patterns);

/** Returns the uint64_t addresses of the exported functions that match @patterns. */
GArray *rk_file_list_exports(const char *path, const char *patterns);

/** Returns the interned name of the symbol whose address the loader stores at @slot, or NULL. */
const char *rk_file_name_import(const char *path, uint64_t slot);

/** @names are rk_text_matches() patterns. */
bool rk_file_has_section(const char *path, const char *names);

/**
 * Asks the loader for the libraries that @path needs. Appends their paths to @found, and the names
 * of those that it does not find to @missing, which may be NULL. The lists own them.
 */
bool rk_file_list_libraries(const char *path, GPtrArray *found, GPtrArray *missing, GError **error);
