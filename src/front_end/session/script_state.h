/* script_state.h: what a session keeps for blocks of commands: those that the user has defined, the
 * one that is being typed, and how those that are running affect resuming and waiting.
 *
 * commands/script.h runs them. due_hits.h has the stops that wait for a breakpoint's commands. */
#pragma once

#include "front_end/session/session.h"

/** A command from `define`. */
typedef struct {
    char *name;
    char **body;
    char *help;    /* From `document`, or NULL. */
    bool is_alias; /* From `alias`. The arguments are added to its only line. */
} RkUserCommand;

struct RkScriptState {
    GPtrArray *commands; /* RkUserCommand, by name. */
    GPtrArray *settings; /* See kept_settings.h. */
    GPtrArray *typed;    /* The lines of a block that has no `end` yet. */

    RkAnswers *unfinished; /* Lines that `printf` has begun; see commands/unfinished_lines.h. */

    uint32_t first_set, last_set; /* The breakpoints that one command has set last. */

    RkSelection *resumed; /* The ranks that the current line has tried to resume. */
    RkSelection *halted;  /* The user has halted them, so no breakpoint's commands resume them. */
    unsigned n_interrupts;

    bool is_in_block;    /* A block is running, and itself sees to ranks that are blocked. */
    bool has_no_timeout; /* The user has typed that block, and can interrupt it. */
    bool is_at_hit;      /* A breakpoint's commands are running. They do not wait for ranks. */
    int64_t gather_us;   /* How long a hit waits for other ranks, so that their answers merge. */

    /** Runs the commands of the breakpoints that have been hit. NULL unless a line is running. */
    void (*serve_hits)(const void *data);
    const void *data;
};

RkScriptState *rk_script_state_new(void);
void rk_script_state_free(RkScriptState *script);

/** Returns NULL if the user has defined no command of exactly this @name. */
RkUserCommand *rk_user_command_find(const RkScriptState *script, const char *name);

/** Gives the command @name a copy of @body. One that exists keeps its help. */
RkUserCommand *rk_user_command_define(RkScriptState *script, const char *name, char **body);

/** Tests whether the user is typing a block. */
bool rk_script_state_is_in_block(const RkScriptState *script);

/** Takes the lines of that block away for the time of another command, and gives them back. */
GPtrArray *rk_script_state_take_block(RkScriptState *script);
void rk_script_state_restore_block(RkScriptState *script, GPtrArray *typed);

/** Forgets that block. */
void rk_script_state_drop_block(RkScriptState *script);
