/* run_ops.h: how a back end is told to resume, interrupt and release inferiors.
 *
 * A @thread is the debugger's id for one. Lists are of RkInferior. */
#pragma once

#include "common/protocol/run_messages.h"
#include "node/backend/stop_event.h"

/** What `step` does about code that has no line tables. */
typedef enum {
    RK_LINELESS_SKIP,  /* It steps over calls of such code. */
    RK_LINELESS_ENTER, /* It stops at the first instruction of such a function. */
} RkLinelessCode;

/** Resumes the selected thread of one inferior. */
typedef struct {
    RkInferior *inferior;
    RkResumeVerb verb;
    int level; /* Of the frame that the verb applies to. */
    RkLinelessCode lineless;

    const char *target; /* As in RkResume. A bare line is in the selected frame's file. */

    bool is_first;       /* It begins what the user has asked for. */
    bool measures_depth; /* See depth_at_resume(). */

    /* The outcome, if it has failed. */
    char *error;        /* The caller frees it. */
    bool lacks_symbols; /* It may succeed once all libraries' symbols have been read. */
} RkResumeOrder;

typedef enum {
    RK_ATTACH_PENDING,
    RK_ATTACH_DONE,   /* All threads are stopped. Also for a core file that is open. */
    RK_ATTACH_DENIED, /* By the kernel. */
    RK_ATTACH_FAILED,
} RkAttachStatus;

struct RkRunOps {
    /** Carries out all @orders at once, and waits until each has begun or failed. */
    void (*resume)(RkResumeOrder *orders, size_t count);
    /** Carries out one without waiting, and so without an outcome. */
    void (*resume_at_once)(const RkResumeOrder *order);
    /** Returns the uint64_t addresses that the target of an until or an advance stands for. */
    GArray *(*find_goals)(const RkResumeOrder *order);
    /** Returns how many frames the stack had at the last order that measured them, or -1. */
    int (*depth_at_resume)(RkInferior *inferior);
    /** Lets @thread run with no end in view. Does not wait. */
    void (*continue_thread)(RkInferior *inferior, int thread);
    /** Asks all threads to stop. Does not wait. */
    void (*interrupt)(RkInferior *inferior);
    /** Stops all threads of @inferiors, and waits a few seconds for that. No state changes. */
    void (*pause)(const GPtrArray *inferiors);
    /** Waits until the debugger of @inferior has reported something or ended, or @deadline_us. */
    void (*await_events)(const RkInferior *inferior, int64_t deadline_us);
    /** Gives each thread that has stopped silently its event; see RkInstance. */
    void (*find_silent_stops)(RkInferior *any);
    /** Brings the list of libraries up to date. That of a running process may lag behind. */
    void (*update_libraries)(RkInferior *inferior);

    /** Gives one of the orders in node/reverse/stub.h to a replay's stub. Does not wait. */
    void (*order_stub)(RkInferior *inferior, const char *order);
    /** Returns the address of the call that returns to @address, or 0. */
    uint64_t (*find_call)(RkInferior *inferior, uint64_t address);

    /** Returns the target @text with the rank's own variables, such as $rank, filled in. */
    char *(*expand_target)(RkInferior *inferior, const char *text);
    /** Tests whether the user has told @inferior to go on at @signal, which has stopped @thread. */
    bool (*passes_over_signal)(const RkInferior *inferior, int thread, const char *signal);
    /** Adds the returned value of @event to the rank's value history. */
    void (*record_returned)(const RkInferior *inferior, const RkStopEvent *event);

    /** Returns the value of a C++ @expression, with registers as $NAME, in the innermost frame of
     * the selected thread; or 0. */
    uint64_t (*evaluate_address)(RkInferior *inferior, const char *expression);
    /**
     * Makes any thread stop with SIGTRAP at the @count @addresses, and no longer at earlier ones.
     * Returns false if the debugger has no such traps. Does not wait if @count is 0.
     */
    bool (*set_traps)(RkInferior *inferior, const uint64_t *addresses, size_t count);
    /** Takes one of them out. A thread cannot get past a trap. Does not wait. */
    void (*remove_trap)(RkInferior *inferior, uint64_t address);
    /** Sets a breakpoint of Rankle's own for the selected thread. Returns its number, or 0. */
    int (*insert_internal_breakpoint)(RkInferior *inferior, const char *location);
    /** The same at @address. The debugger passes it while the stack pointer is below @lowest. */
    int (*insert_stack_breakpoint)(RkInferior *inferior, uint64_t address, uint64_t lowest);
    /** The same where any thread has loaded a library that is not the system's. */
    int (*insert_load_catchpoint)(RkInferior *inferior);
    void (*remove_internal_breakpoint)(RkInferior *inferior, int number);
    /** Makes @inferior stop whenever its Python hook has a report. */
    void (*watch_python_hook)(RkInferior *inferior);

    /** Adds the process @pid to @rank's debugger, as its worker. It is attached to later. */
    RkInferior *(*add_worker)(RkInferior *rank, pid_t pid);
    /** Does not wait. Unless @error is NULL, sets that to the debugger's words for a failure. */
    RkAttachStatus (*attach_status)(const RkInferior *inferior, const char **error);
    /** Cleans up after an attach that is no longer pending, and drops the stops that it caused. */
    void (*accept_attach)(RkInferior *inferior);
    /** Restores what was set for the attach, once @inferior has left RK_ATTACHING. */
    void (*end_attach)(RkInferior *inferior);

    /** Detaches from the paused @inferiors. Sets the entry of @errors for each that fails. */
    void (*detach)(const GPtrArray *inferiors, char **errors);
    /** Has the debugger forget a @worker that has ended or been detached from. */
    void (*remove_worker)(RkInferior *worker);
    /** Waits for the signal that has ended @inferior, which may be reported after the end. */
    void (*await_cause_of_death)(RkInferior *inferior);
};
