/* breakpoint_messages.h: requests and answers about breakpoints, watchpoints and tracepoints.
 *
 * As in gdb, "breakpoint" covers all of them. A breakpoint has one number in the whole job. */
#pragma once

#include "common/model/diagnostic.h"
#include "common/protocol/content_messages.h"
#include "common/protocol/hit_path.h"
#include "common/protocol/python_obstacle.h"
#include "common/protocol/trace_batch.h"

/** In JSON, each has the name of the command that sets it. */
typedef enum {
    RK_BREAKPOINT_BREAK,
    RK_BREAKPOINT_TRACE,   /* Logs the values of expressions, and does not stop. */
    RK_BREAKPOINT_DPRINTF, /* Logs a formatted text, and does not stop. */
    RK_BREAKPOINT_CATCH,
    RK_BREAKPOINT_WATCH,
    RK_BREAKPOINT_READ_WATCH,
    RK_BREAKPOINT_ACCESS_WATCH,
} RkBreakpointKind;

extern const RkEnum rk_breakpoint_kinds;

/** Tests whether a breakpoint of this @kind is set at a function, a line or an address. */
static inline bool rk_breakpoint_kind_is_in_code(RkBreakpointKind kind)
{
    return kind <= RK_BREAKPOINT_DPRINTF;
}

static inline bool rk_breakpoint_kind_is_tracepoint(RkBreakpointKind kind)
{
    return kind == RK_BREAKPOINT_TRACE || kind == RK_BREAKPOINT_DPRINTF;
}

static inline bool rk_breakpoint_kind_is_watchpoint(RkBreakpointKind kind)
{
    return kind >= RK_BREAKPOINT_WATCH;
}

/** A breakpoint as the user asks for it. */
typedef struct {
    uint32_t number;
    RkBreakpointKind kind;
    char *location;     /* A catchpoint's event, or a watchpoint's expression. */
    char *condition;    /* NULL for none. */
    bool is_temporary;  /* Each rank deletes it when it first stops there. */
    char **expressions; /* What a tracepoint logs; for a dprintf, one item with all arguments. */
    char *threads;      /* Those whose hits count, as in base/thread_set.h; NULL for all. */
} RkBreakpointSpec;

extern const RkSchema rk_breakpoint_spec_schema;

/** Returns what follows the word in `catch exception ...`, perhaps ""; NULL for any other @spec. */
const char *rk_breakpoint_exception_filter(const RkBreakpointSpec *spec);

/** Fails with RK_ERROR_USAGE if @spec has such a filter, and that is malformed. */
bool rk_breakpoint_check_exception_filter(const RkBreakpointSpec *spec, GError **error);

/* Requests */

/** Is answered with an RkBreakpointStatus, an RkBreakpointUnsupported or gdb's error. */
typedef struct {
    RkBreakpointSpec spec;
    uint32_t counts_from; /* The breakpoint whose hit and ignore counts it begins with, or 0. */
} RkAddBreakpoint;

/** The same for a watchpoint, which only a stopped rank can take. */
typedef RkAddBreakpoint RkAddWatchpoint;

typedef enum {
    RK_BREAKPOINT_ENABLE,
    RK_BREAKPOINT_DISABLE,
    RK_BREAKPOINT_DELETE,
    RK_BREAKPOINT_SET_CONDITION,
    RK_BREAKPOINT_SET_IGNORE_COUNT,
} RkBreakpointChange;

/** Is answered only with errors. */
typedef struct {
    uint32_t number;
    RkBreakpointChange change;
    char *condition; /* NULL removes it. */
    uint32_t ignore_count;
} RkChangeBreakpoint;

/** Is answered with an RkHitCount by each rank that still has the breakpoint. */
typedef struct {
    uint32_t number;
} RkCountHits;

/** Is answered with an RkBreakpointPath by each rank in which some of its hits do not stop. */
typedef RkCountHits RkFindPath;

/** Is answered, once for each gdb, with an RkMatchingFunction for each function that matches. */
typedef struct {
    char *file; /* The end of their source file's path, or NULL for any. */
    char *regex;
} RkListFunctions;

extern const RkSchema rk_add_breakpoint_schema, rk_add_watchpoint_schema,
    rk_change_breakpoint_schema, rk_count_hits_schema, rk_find_path_schema,
    rk_list_functions_schema;

/* Answers */

typedef enum {
    RK_BREAKPOINT_PENDING,       /* Nothing that is loaded has its location. */
    RK_BREAKPOINT_AWAITS_PYTHON, /* Pending, until the rank next runs a line of Python. */
    RK_BREAKPOINT_PLACED,
    RK_BREAKPOINT_IN_KERNEL, /* Placed, as soon as the GPU loads its kernel. */
    RK_BREAKPOINT_REFUSED,   /* Its line has no code and never will, so the rank has dropped it. */
} RkBreakpointState;

static inline bool rk_breakpoint_state_is_pending(RkBreakpointState state)
{
    return state <= RK_BREAKPOINT_AWAITS_PYTHON;
}

/** Where a breakpoint is in some ranks. It is an error if the state is RK_BREAKPOINT_REFUSED. */
typedef struct {
    uint32_t number;
    RkBreakpointKind kind;
    char *location; /* As in its RkBreakpointSpec. */
    RkBreakpointState state;
    bool is_update; /* It comes in the log, since the rank has loaded more code. */
    /* Where it is placed, which may be past the line asked for. The file is interned and has no
     * folder; it is NULL if the breakpoint is on several lines, or on none. */
    const char *file;
    uint32_t line;
    GPtrArray *diagnostics; /* RkDiagnostic: why it cannot be hit, or has moved. May be NULL. */
    bool may_be_python;     /* The location is not found, and may name a function in Python. */
    char *threads;          /* As in its RkBreakpointSpec. */
    bool lacks_threads;     /* The rank has none of those yet. */
    bool is_optimised;      /* The code in which it is placed. */
} RkBreakpointStatus;

static inline bool rk_breakpoint_status_has_advice(const RkBreakpointStatus *status)
{
    return rk_list_length(status->diagnostics) > 0 || status->may_be_python;
}

typedef enum {
    RK_UNSUPPORTED_PYTHON_NO_HOOK,
    RK_UNSUPPORTED_PYTHON_CATCH,     /* The same, for `catch exception`. */
    RK_UNSUPPORTED_PYTHON_FULL,      /* The hook has no room for more breakpoints. */
    RK_UNSUPPORTED_FLOAT_TRAPS,      /* gdb runs without Rankle's library, or on a core file. */
    RK_UNSUPPORTED_LATE_FLOAT_TRAPS, /* A replay has already run. */
} RkUnsupportedReason;

/** An error: the rank cannot take such a breakpoint, wherever it is. */
typedef struct {
    RkUnsupportedReason reason;
    RkPythonObstacle obstacle; /* Why there is no hook. */
} RkBreakpointUnsupported;

typedef enum {
    RK_NEVER_PLACED,
    RK_NEVER_REACHED,
    RK_NEVER_TRUE,                   /* It was reached, and its condition was false each time. */
    RK_NEVER_REACHED_OR_TRUE,        /* A vendor's gdb tested the condition, and does not say. */
    RK_NEVER_REACHED_OR_TRUE_PYTHON, /* Likewise the hook in Python. */
    RK_NEVER_IMPORTED,
    RK_NEVER_RAISED, /* Its exception's class was unknown when it was set. */
    RK_NEVER_TRACED, /* The program replaced the hook with a trace function of its own. */
    RK_NEVER_LOADED, /* It is in a kernel, and a vendor's gdb has never seen that one's code. */
    RK_NEVER_REACHED_OR_LOADED, /* It was in place on the host, but may be meant for a kernel. */
} RkNeverHitReason;

/** Comes in the log when a rank ends without having hit an enabled breakpoint. */
typedef struct {
    uint32_t number;
    RkBreakpointKind kind;
    char *location;
    RkNeverHitReason reason;
    int64_t n_reached;        /* With RK_NEVER_TRUE. */
    bool may_be_reached_more; /* Threads have counted their passes without a lock. */
    GPtrArray *diagnostics;   /* RkDiagnostic. May be NULL. */
    /* Where it may have been passed unseen. */
    char **unfollowed_children;   /* Their programs' names. May be NULL. */
    bool has_unsupported_workers; /* A GPU's debugger follows no child. */
    uint32_t worker_limit;        /* How many children were followed, if there were more; else 0. */
    bool may_predate_attach;
    char *threads; /* As in its RkBreakpointSpec. */
    bool has_condition;
} RkBreakpointNeverHit;

typedef struct {
    uint32_t number;
    uint32_t n_hits, n_to_ignore;
} RkHitCount;

typedef struct {
    uint32_t number;
    RkBreakpointKind kind;
    RkHitPath path;
} RkBreakpointPath;

/** Comes in the log, once, if a breakpoint takes much of the time while it does not stop. */
typedef struct {
    uint32_t number;
    RkBreakpointKind kind;
    uint32_t percent; /* A lower bound. */
    bool is_software_watchpoint;
    RkHitPath path;
} RkSlowBreakpoint;

extern const RkSchema rk_slow_breakpoint_schema;

/** Has either a value or an error, in the words of gdb or Python. */
typedef struct {
    char *expression, *value, *error;
    RkContent *content; /* NULL if the value tells all. */
} RkTracedValue;

/** Comes in the log for each hit of a tracepoint. */
typedef struct {
    uint32_t number;
    uint32_t hit;      /* Counts from 1 in each rank. */
    GPtrArray *values; /* RkTracedValue. May be NULL. */
    char *output;      /* What a dprintf has printed, or gdb's error; else NULL. */
} RkTraceHit;

/** A function with debug information. Both are interned, and the file has no folder. */
typedef struct {
    const char *file, *function;
} RkMatchingFunction;

extern const RkSchema rk_breakpoint_status_schema, rk_breakpoint_unsupported_schema,
    rk_breakpoint_never_hit_schema, rk_hit_count_schema, rk_breakpoint_path_schema,
    rk_traced_value_schema, rk_trace_hit_schema, rk_matching_function_schema;

/* Answers that the front end makes */

typedef enum {
    RK_BREAKPOINT_NOTICE_DEFERRED,    /* number: it is set once the job starts */
    RK_BREAKPOINT_NOTICE_NOT_SET,     /* number, detail: why ranks that have started refuse it */
    RK_BREAKPOINT_NOTICE_DELETED,     /* number */
    RK_BREAKPOINT_NOTICE_WILL_IGNORE, /* number, count */
    RK_BREAKPOINT_NOTICE_NONE_SET,
    RK_BREAKPOINT_NOTICE_SAVED,             /* count, detail: the file's name */
    RK_BREAKPOINT_NOTICE_SAVED_TRACEPOINTS, /* Likewise. */
} RkBreakpointNoticeKind;

typedef struct {
    RkBreakpointNoticeKind kind;
    uint32_t number, count;
    char *detail;
} RkBreakpointNotice;

/** A line of `info break`. */
typedef struct {
    RkBreakpointSpec spec;
    bool is_disabled;
    RkHitCount *count; /* NULL if no rank has the breakpoint now. */
    char *commands;    /* Indented lines, or NULL. */
} RkBreakpointListing;

extern const RkSchema rk_breakpoint_notice_schema, rk_breakpoint_listing_schema;

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_breakpoint_answers[];
