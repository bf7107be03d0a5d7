/* command_messages.h: requests and answers about gdb's own commands, as the user types them. */
#pragma once

#include "common/protocol/inspect_messages.h"

/** Runs a line of gdb's in each stopped rank's selected frame. */
typedef struct {
    char *line;
} RkFrameCommandRequest;

/** The comments say what an RkVariableRequest's argument is. */
typedef enum {
    RK_VARIABLE_EVALUATE, /* An expression, perhaps after a /FORMAT. */
    RK_VARIABLE_PRINT,    /* The same. The value also enters the rank's history. */
    RK_VARIABLE_ASSIGN,   /* An assignment in the program's language, such as "x = 1". */
    RK_VARIABLE_LIST_LOCALS,
    RK_VARIABLE_LIST_ARGUMENTS,
    RK_VARIABLE_TEST,       /* A condition. The answer is its negation, for rk_truth_parse(). */
    RK_VARIABLE_SHOW_WHOLE, /* Like RK_VARIABLE_EVALUATE, but the value is not cut short. */
} RkVariableAction;

/** Shows or changes variables in each rank's selected frame, which may be a Python frame. */
typedef struct {
    RkVariableAction action;
    char *argument;    /* "" if the action has none. */
    bool is_read_only; /* An evaluation is refused if it would change the program. */
} RkVariableRequest;

/** Passes a line on to gdb, also for ranks that run. */
typedef struct {
    char *line;
    bool is_for_all; /* It goes to all ranks of the application. */
    char *folder;    /* For relative file names; NULL for gdb's own. */
    char *file_mark; /* Stands between a file's name and the rank; NULL for one rank alone. */
} RkPassThroughRequest;

/** Words of the debugger's own, or of Python's: a command's output, or why it has failed. */
typedef struct {
    char *text;
} RkDebuggerText;

/** Why one of gdb's commands cannot be used on a job. */
typedef enum {
    RK_REFUSED_NOT,
    RK_REFUSED_RANKLE_HAS_IT,
    RK_REFUSED_CHANGES_INFERIORS,
    RK_REFUSED_READS_LINES,
    RK_REFUSED_READS_COMMANDS,
    RK_REFUSED_ASKS_QUESTIONS,
    RK_REFUSED_NEEDS_TERMINAL,
    RK_REFUSED_BYPASSES_RANKLE,
    RK_REFUSED_DROPS_SYMBOLS,
    RK_REFUSED_ADA_TASKS,
    RK_REFUSED_USE_BREAK, /* These three would set a breakpoint that Rankle does not know. */
    RK_REFUSED_USE_TBREAK,
    RK_REFUSED_USE_TBREAK_OR_IGNORE,
    RK_REFUSED_NEEDS_STUB,
    RK_REFUSED_RUNS_BACKWARDS,
    RK_REFUSED_DISPLAYS,
    RK_REFUSED_FOLLOWS_FORKS,
    RK_REFUSED_RUN_CONTROL_SETTING,
} RkRefusalReason;

/** The comments name what an RkCommandRemark's subject is, where it has one. */
typedef enum {
    RK_REMARK_TEXT, /* The debugger's own words. */

    RK_REMARK_LEFT_OUT, /* The line of a command file that was skipped. */
    RK_REMARK_SAVED,    /* The file. */
    RK_REMARK_NO_SUCH_THREAD,
    RK_REMARK_THREAD_HAS_ENDED,
    RK_REMARK_OUTPUT_CUT,
    RK_REMARK_NO_VARIABLES,
    RK_REMARK_PYTHON_VALUE,
    RK_REMARK_SYMBOLS_READ,

    /* The rest say why a command has failed. */
    RK_REMARK_WITH_USAGE,
    RK_REMARK_FRAME_APPLY_USAGE,
    RK_REMARK_THREAD_APPLY_USAGE,
    RK_REMARK_THREAD_FIND_USAGE,
    RK_REMARK_HANDLE_USAGE,
    RK_REMARK_SECOND_THREAD_APPLY,
    RK_REMARK_REFUSED,         /* The command. */
    RK_REMARK_NEEDS_ALL_RANKS, /* The command. */
    RK_REMARK_NEEDS_OWN_LINE,  /* The command, which was under `with` or `apply`. */
    RK_REMARK_SETTING_NEEDS_ALL_RANKS,
    RK_REMARK_QUALIFIED_THREAD,
    RK_REMARK_UNKNOWN_SIGNAL,    /* The word. */
    RK_REMARK_CANNOT_READ,       /* The file. */
    RK_REMARK_CANNOT_WRITE,      /* The file. */
    RK_REMARK_NOT_IN_HISTORY,    /* The reference, without its first "$". */
    RK_REMARK_PYTHON_IN_HISTORY, /* Likewise. */
    RK_REMARK_NO_MEMORY_POSITION,
    RK_REMARK_MISSING_ARGUMENT,
    RK_REMARK_NESTED_TOO_DEEPLY,
    RK_REMARK_LOOP_LIMIT,
    RK_REMARK_INTERRUPTED,
    RK_REMARK_RUNNING,

    /* A script has tried a command, which is the subject, and a hook has stopped it. */
    RK_REMARK_SCRIPT_ON_INFERIORS,
    RK_REMARK_SCRIPT_ON_ALL_RANKS,
    RK_REMARK_SCRIPT_REPEATS_SHELL,
    RK_REMARK_SCRIPT_SHARES_FILE,
    RK_REMARK_SCRIPT_BEYOND_FOCUS,
} RkRemarkKind;

/** One piece of a command's output. */
typedef struct {
    RkRemarkKind kind;
    char *subject;
    uint32_t number;        /* The first thread that is missing; or the errno for a file. */
    const char *host;       /* On which that file is. */
    RkRefusalReason reason; /* For RK_REMARK_REFUSED. */
} RkCommandRemark;

/** The answer to a command on which Rankle has remarks of its own. */
typedef struct {
    GPtrArray *output; /* RkCommandRemark, in the order in which they were printed. */
    GPtrArray *notes;  /* RkCommandRemark: the error, and advice. Each has a line of its own. */
    RkGpuAdvice gpu_advice; /* Why a kernel's variable cannot be shown. */
} RkCommandOutput;

extern const RkSchema rk_frame_command_request_schema, rk_variable_request_schema,
    rk_pass_through_request_schema, rk_debugger_text_schema, rk_command_remark_schema,
    rk_command_output_schema;

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_command_answers[];
