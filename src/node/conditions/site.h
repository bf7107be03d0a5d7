/* site.h: an address at which expressions are compiled into formulas (formula.h).
 *
 * gdb has the last word on a condition: a formula only spares it the hits for which it would say
 * "false". So a formula follows gdb's rules where those differ from the language's, and is
 * undecided wherever gdb might report an error. */
#pragma once

#include "common/protocol/hit_path.h"
#include "node/conditions/formula.h"
#include "node/doctor/binary.h"

/** A binary as one process has loaded it. */
typedef struct {
    RkBinary *binary;
    uint64_t bias;
} RkLoadedBinary;

typedef struct {
    /* The caller fills these in. */
    RkLoadedBinary code, program; /* The program's binary may be NULL. */
    uint64_t address;             /* As the binary has it. */
    uint32_t rank;
    const char *function_name; /* Of the frame that gdb shows there, or NULL if unknown. */
    /** Returns what gdb prints for @expression there, or NULL. NULL if no thread is there yet. */
    char *(*ask)(void *data, const char *expression);
    void *data;
    /** Tests whether the debugger's variable @name keeps its value while the rank runs. May be
     * NULL. */
    bool (*is_constant)(void *data, const char *name);

    RkFormulas *formulas;
    Dwarf_Die function;
    unsigned inline_depth;
    bool is_fortran;
    const RkFormula *cfa;
    unsigned nesting; /* Of locations that refer to other variables. */
} RkSite;

/** Fills in the rest of @site. Fails if the binary has no debug information for the address. */
bool rk_site_init(RkSite *site);
void rk_site_clear(RkSite *site);

/** Returns what gdb prints for an expression. NULL if it fails, or if gdb cannot be asked. */
char *rk_site_ask(const RkSite *site, const char *format, ...) G_GNUC_PRINTF(2, 3);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkSite, rk_site_clear)
