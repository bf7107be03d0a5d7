/* outcome.h: one command of the user's, and what it has printed so far in each rank. */
#pragma once

#include "node/gdb/inferior.h"

/** What the front end knows about the command, and an agent cannot. */
typedef struct {
    bool needs_stack;      /* The libraries on the stack are to be read first. */
    bool hides_numbers;    /* A value is shown without its number in the history. */
    bool is_for_all;       /* It goes to all ranks of the application. */
    const char *folder;    /* For relative file names; NULL for gdb's own. */
    const char *file_mark; /* Stands between a file's name and the rank; NULL for one rank alone. */
} RkCommandContext;

typedef struct {
    RkInferior *inferior;
    GString *output;
    char *error;    /* Once this is set, nothing more is run in the rank. */
    bool has_moved; /* It is in another frame now. */
} RkOutcome;

/** Returns a list with an empty RkOutcome for each of @inferiors. */
GPtrArray *rk_outcomes_new(const GPtrArray *inferiors);

/** Returns a list that does not own its items: those of @outcomes without an error. */
GPtrArray *rk_outcomes_list_sound(const GPtrArray *outcomes);

GPtrArray *rk_outcomes_list_inferiors(const GPtrArray *outcomes);

/** Sets the error, unless there is one. */
void rk_outcome_fail(RkOutcome *outcome, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Takes the output or the error of @call, which is done. */
void rk_outcome_take_call(RkOutcome *outcome, const RkMiCall *call);

/** Adds what each rank has to say to @answers. */
void rk_outcomes_answer(const GPtrArray *outcomes, RkAnswers *answers);
