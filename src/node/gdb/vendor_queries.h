/* vendor_queries.h: questions for a vendor's gdb that GDB/MI has no command for. */
#pragma once

#include "node/gdb/inferior_commands.h"

/** What the debugger knows of an address in a GPU's code. Texts are interned, or NULL. */
typedef struct {
    const char *function; /* Without its parameters. */
    const char *file;     /* From which the debugger has read the symbol. */
} RkVendorSymbol;

RkVendorSymbol rk_vendor_find_symbol(RkInferior *inferior, uint64_t address);

/** Returns what @command prints for the selected thread, or NULL if it fails. The caller frees it.
 */
char *rk_vendor_ask_console(RkInferior *inferior, const char *command);
