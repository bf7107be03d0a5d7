/* python_link.h: the agent's end of common/rank_interface/python_hook.h. */
#pragma once

#include "common/model/json_fields.h"
#include "common/rank_interface/python_hook.h"
#include "node/backend/pool.h"

#define RK_PYTHON_FIELD "\x1f"
#define RK_PYTHON_RECORD "\x1e"

/** Separates the parts of the argument of RK_PYTHON_ASK_CHILDREN. */
#define RK_PYTHON_STEP "\x1d"

/** What rank/preload/python_helper.py is asked to do. Texts may be NULL. */
typedef struct {
    const char *verb, *argument;
    int level; /* Of the Python frame. */
    uint32_t first_line, last_line;
    const char *frameworks; /* Folders whose Python a step passes, parted by RK_PYTHON_FIELD. */
} RkPythonRequest;

/** The requests that the helper answers without letting the program run on. */
typedef enum {
    RK_PYTHON_ASK_SYNC, /* It only takes the latest breakpoints, and reports where they are. */
    RK_PYTHON_ASK_OUTPUT,
    RK_PYTHON_ASK_KEEP, /* A variable's name, or "" to print into the history; RK_PYTHON_STEP; an
                           expression. */
    RK_PYTHON_ASK_PRINTF,
    RK_PYTHON_ASK_SET,
    RK_PYTHON_ASK_LOCALS,
    RK_PYTHON_ASK_ARGS,
    RK_PYTHON_ASK_EVALUATE, /* These three serve an RkValuesRequest. */
    RK_PYTHON_ASK_CHILDREN,
    RK_PYTHON_ASK_VARIABLES,
    RK_PYTHON_ASK_SHAPE,
    RK_PYTHON_ASK_WATCHED_SHAPE, /* Like EVALUATE and CHILDREN, it cannot change the program. */
    RK_PYTHON_ASK_WHOLE,         /* Like RK_PYTHON_ASK_OUTPUT, but the value is not cut short. */
} RkPythonQuestionKind;

/** The helper's verb for each. */
extern const RkEnum rk_python_question_kinds;

typedef struct {
    RkPythonQuestionKind kind;
    const char *argument; /* "" if it has none. */
} RkPythonQuestion;

typedef struct {
    uint64_t hook;        /* Its address; 0 if the process has none. */
    uint64_t idle_hook;   /* Under `rankle run`, the preload library's, until its helper starts. */
    uint64_t first_stack; /* Of the program that has the hook; see RkProcStat. */
    int held_thread;      /* The one that has stopped in the hook, or 0. */
    bool is_evaluating;   /* The hook is evaluating an expression of the user's. */
    bool has_failed;      /* It has stopped at an uncaught exception that ends the process. */
    bool is_trace_replaced; /* The program has set a trace function in place of the hook's. */

    /* These serve a job that was attached to; see python_entry.h. */
    RkPythonHook *draft; /* Takes what is written to the hook until that is loaded; or NULL. */
    bool has_reported;   /* So the hook has started, and traces all threads. */
    RkPythonObstacle obstacle; /* Why the hook has not started, once that is known. */
    int frame_depth; /* If not 0, the next request is for this frame, counted from the outermost. */
} RkPythonState;

RkPythonState *rk_python_state(const RkInferior *inferior);

/** Makes @inferior, which has a hook at @address or none at 0, stop at each of its reports. */
void rk_python_connect(RkInferior *inferior, uint64_t address);

/** Tells the hook that the debugger leaves, so that it stops at nothing more. */
void rk_python_disconnect(RkInferior *inferior);

/** Returns the address of the hook that sees uncaught exceptions, idle or not; or 0. */
uint64_t rk_python_exception_hook(const RkInferior *inferior);

/** Tests whether @inferior waits with an uncaught exception, at which it stops once it is resumed.
 */
bool rk_python_awaits_debugger(const RkInferior *inferior);

/** Tests whether @inferior has a hook, or will have when it next runs Python. */
static inline bool rk_python_takes_requests(const RkInferior *inferior)
{
    return rk_python_state(inferior)->hook || rk_python_state(inferior)->draft;
}

/** Returns why @inferior has no hook, if it has none. */
RkPythonObstacle rk_python_obstacle(const RkInferior *inferior);

/** Writes @size bytes at @offset into the hook. */
bool rk_python_write(const RkInferior *inferior, size_t offset, const void *bytes, size_t size);

/** Leaves @request for @thread, or with 0 for any. Does nothing if there is no hook. */
bool rk_python_request(RkInferior *inferior, int thread, RkPythonRequest request);

/** Tests whether @event is a stop in the hook. */
bool rk_python_has_report(const RkStopEvent *event);

/** Returns the hook's last report, as a list of lists of texts. */
json_t *rk_python_read_report(const RkInferior *inferior);

/** Returns the field @index of a report's @record, or "". */
const char *rk_python_field(const json_t *record, size_t index);

/** Returns the frame whose function, file and line are the fields of @record from @index on. */
RkFrame rk_python_read_frame(const json_t *record, size_t index);

/** Returns the first of @report's records of this @kind, or NULL. */
const json_t *rk_python_find_record(const json_t *report, const char *kind);
