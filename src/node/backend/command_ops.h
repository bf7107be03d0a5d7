/* command_ops.h: how a back end runs the commands that the user has written for it. */
#pragma once

#include "node/backend/command_outcome.h"

typedef struct {
    bool needs_stack;      /* The symbols of the libraries on the stack are to be read first. */
    bool hides_numbers;    /* A value is shown without its number in the history. */
    bool is_for_all;       /* The command goes to all ranks of the application. */
    const char *folder;    /* For relative file names; NULL for the debugger's own. */
    const char *file_mark; /* Stands between a file's name and the rank; NULL for one rank alone. */

    /** Waits until every thread of the stopped @inferiors has stopped. */
    void (*pause)(const GPtrArray *inferiors);
    /** Selects a frame in @inferior, whose stack a command has changed. */
    void (*choose_frame)(RkInferior *inferior);
} RkCommandContext;

/** Why a command's output lacks a value. */
typedef enum {
    RK_MISSING_NOTHING,
    RK_MISSING_LOCATION, /* The variable is known, but is optimised out or unavailable here. */
    RK_MISSING_SYMBOL,   /* The debug information has no such variable. */
} RkMissingValue;

typedef enum {
    RK_PRINTED_NO_VALUES,
    RK_PRINTED_VALUE,
    RK_PRINTED_VARIABLES,      /* Of the selected frame. */
    RK_PRINTED_BACKTRACE,      /* Of the selected thread, perhaps with each frame's variables. */
    RK_PRINTED_UNKNOWN_VALUES, /* It may have values, but which ones is not known. */
} RkPrintedForm;

/** What a command's output is. */
typedef struct {
    RkPrintedForm form;
    const char *expression; /* Of an RK_PRINTED_VALUE. */
    /* What the user has written for that value, or NULL. A value that is refused for its size does
     * not enter the history, and is read by this. */
    const char *source;
    bool is_whole; /* It is to leave nothing out. */
} RkPrinted;

struct RkCommandOps {
    /** Runs @line for each RkOutcome, so that it sees and changes only that one's rank. */
    void (*run)(const GPtrArray *outcomes, const char *line, const RkCommandContext *context);

    /** Returns the line for run() that serves @request. */
    char *(*format_variable_request)(const RkVariableRequest *request);

    /** Tells what the user's @line will print. */
    RkPrinted (*foresee_output)(const char *line);

    /** Reads from the @output of a command why it lacks a value. */
    RkMissingValue (*find_missing_value)(const char *output);

    /** Tests whether $@name is the user's variable or an earlier value, and holds a number. */
    bool (*is_number_variable)(RkInferior *inferior, const char *name);

    /** Returns a text that changes whenever one of those in @text does; "" if it has none. */
    char *(*describe_variables)(RkInferior *inferior, const char *text);

    /** Tests whether the expression @text is the debugger's even in a Python frame, since it has a
     * register or a value that Python cannot take, or uses variables in C's syntax. */
    bool (*needs_debugger)(RkInferior *inferior, const char *text);

    /** Returns the Python expression @text with values in place of $rank, $NAME, $1 and so on. */
    char *(*expand_for_python)(RkInferior *inferior, const char *text);

    /** Makes the value of the Python @expression the variable @name, or with NULL the next in the
     * history. @expression is NULL for a value that cannot be had again. */
    void (*keep_python_value)(RkInferior *inferior, const char *name, const char *expression);

    /** Returns the last values of the history, as an RkKeptHistory has its constants. */
    char **(*export_history)(RkInferior *inferior, uint32_t max_values);

    /** Fills the empty history with @length values, of which the last are @constants. */
    void (*import_history)(RkInferior *inferior, uint32_t length, char *const *constants);
};
