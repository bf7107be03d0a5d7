/* user_state.h: what the user's commands leave behind for later ones.
 *
 * gdb keeps one such state for all of its inferiors. Rankle keeps one for each rank, so that a rank
 * behaves as if it had a gdb to itself. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** Where `x` goes on from, and in which format. */
typedef struct {
    bool has_address;
    uint64_t address;
    uint64_t count;
    char format, size; /* gdb's letters. */
} RkMemoryPosition;

/** Where `list`, `search` and `info line` go on from. All zeros: from the selected frame. */
typedef struct {
    const char *file; /* Of the lines that were listed last. Interned. */
    uint32_t first_line, last_line;
    const char *info_file; /* Of the line that `info line` describes next. Interned. */
    uint32_t info_line;
} RkSourcePosition;

typedef struct {
    GArray *history;           /* See convenience.h. */
    GHashTable *python_values; /* See python_variables.h. */
    bool has_rank_variable;    /* $rank has been set. */
    GPtrArray *settings;       /* See settings.h. */
    GHashTable *signals;       /* See signal_handling.h. */
    RkMemoryPosition memory;
    RkSourcePosition source;
} RkUserState;

RkUserState *rk_user_state_new(void);
void rk_user_state_free(RkUserState *state);
