/* convenience.h: each rank's own convenience variables and value history.
 *
 * The ranks of one gdb would share both. So a rank's $NAME is kept in gdb under a name that no
 * other rank uses, and a rank's history is a list of numbers in gdb's history. Expressions are
 * rewritten to match. Registers and gdb's own variables and functions keep their names. */
#pragma once

#include "node/backend/command_outcome.h"
#include "node/gdb/inferior_commands.h"

/**
 * Returns the expression @text as gdb must be given it for @inferior. A reference to a value that
 * the history lacks becomes void, and makes @outcome fail unless that is NULL. May wait for gdb.
 */
char *rk_convenience_rewrite(RkInferior *inferior, const char *text, RkOutcome *outcome);

/** The same for $1, $2 and so on alone, in the arguments of a command that Rankle does not know. */
char *rk_history_rewrite(RkInferior *inferior, const char *text, RkOutcome *outcome);

/** Returns @text with what @replace gives for each name, which it is given without its "$". */
char *rk_convenience_replace(const char *text, char *(*replace)(const char *name, void *data),
                             void *data);

/** Tests whether $@name is a variable that only the user's expressions change. May wait for gdb. */
bool rk_convenience_is_own(RkInferior *inferior, const char *name);

/** Returns the number in the history that $@name refers to, or 0 if it refers to none. */
uint32_t rk_history_find(const RkInferior *inferior, const char *name);

/**
 * Copies @inferior's values of the variables @names to those names in gdb, for a command that uses
 * them unrewritten; and back afterwards. NULL stands for all variables. Neither waits.
 */
void rk_convenience_load(RkInferior *inferior, const char *const *names);
void rk_convenience_store(RkInferior *inferior, const char *const *names);

/** Notes the variables that have appeared in gdb: as the ranks' own if @are_users, else as gdb's.
 */
void rk_convenience_find_new(RkInferior *inferior, bool are_users);

/** Prints the rank's own variables among gdb's @listing from `show convenience`. */
void rk_convenience_list(RkOutcome *outcome, const char *listing);

/** Adds gdb's value @name, such as "$57", to the history. NULL adds one that only Python has. */
void rk_history_add(const RkInferior *inferior, const char *name);

/** Adds each "$57 = " of gdb's @output to the history. Returns @output with the rank's numbers, or
 * if @hides_numbers with none. */
char *rk_history_take(const RkInferior *inferior, const char *output, bool hides_numbers);

/** Makes gdb's own $ and $$ those of @inferior. Does not wait. */
void rk_history_load(RkInferior *inferior);

/** Serves `show values`, for the ten values around @middle, or with 0 the last. */
void rk_history_list(RkOutcome *outcome, uint32_t middle);
