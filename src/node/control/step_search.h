/* step_search.h: the state of a step's search for the user's code (smart_step.h), and how that ends
 * at a watched entry. What returns an RkStepEventKind tells the step machine the outcome. */
#pragma once

#include "node/backend/run_ops.h"
#include "node/control/line_calls.h"
#include "node/control/own_code.h"
#include "node/control/step_machine.h"
#include "node/control/stop_decision.h"

typedef enum {
    RK_WATCH_NOTHING,
    RK_WATCH_NAME, /* The functions that `step NAME` has named. */
    RK_WATCH_ALL,
} RkSearchWatch;

typedef struct {
    RkFrame origin; /* Where the step began. */
    uint64_t origin_address;
    RkStatement statement;
    RkCallChoice choice;
    size_t depth;          /* The number of frames from the origin outwards. */
    uint64_t last_address; /* Of the outermost of those that are listed, or 0 if all are. */
    uint32_t n_stops;
    RkStepRemark remark; /* For the end of the step. */

    RkSearchWatch watch;
    bool has_named_entries; /* There are functions of that name to be watched. */
    bool is_in_library;     /* The thread runs to the end of a function that is not the user's. */
    bool runs_rest_of_line, runs_loop, has_changed_thread;
    bool has_gone_back; /* To the thread that the stepping one has worked for. */
    RkEntry inlined;    /* The entry of inlined code that gdb has yet to show; else zeros. */
} RkSearch;

/** Returns @inferior's. It is all zeros while there is no search. */
RkSearch *rk_search_of(const RkInferior *inferior);

/** Begins a new one, and returns it. */
RkSearch *rk_search_start(RkInferior *inferior);

/** Takes @remark, in place of any other. */
void rk_search_set_remark(RkSearch *search, RkStepRemark remark);

/** Sets which entries into the user's code stop a thread. */
void rk_search_watch(RkInferior *inferior, RkSearchWatch watch);

/** Call this when a library has been loaded. Its entries are then watched like the others. */
void rk_search_take_load(RkInferior *inferior);

/** Returns whether the debugger has accepted @order. */
bool rk_search_try_resume(RkResumeOrder order);

/** Ends the search with @frame selected. */
RkStepEventKind rk_search_arrive(RkInferior *inferior, const RkNativeFrame *frame,
                                 RkStopDecision *decision);

/** The same, in the function that it has looked for. */
RkStepEventKind rk_search_reach_goal(RkInferior *inferior, const RkNativeFrame *frame,
                                     RkStopDecision *decision);

/** Ends it in @function, at whose entry @event is, or goes on until the debugger shows that. */
RkStepEventKind rk_search_land(RkInferior *inferior, const RkStopEvent *event,
                               const RkFunctionEntry *function, RkStopDecision *decision);

/** Has the step go on in @thread. */
void rk_search_change_thread(RkInferior *inferior, int thread);

/** Returns the function that the thread has entered with @event, if the step is to end there. */
const RkFunctionEntry *rk_search_find_entered(RkInferior *inferior, const RkStopEvent *event);

/**
 * Takes the stop of @thread, which is not the selected one, at a watched entry. Returns true and
 * sets @outcome if the step goes on in that thread, which is then selected. Otherwise resumes it.
 */
bool rk_search_follow(RkInferior *inferior, int thread, const RkStopEvent *event,
                      RkStopDecision *decision, RkStepEventKind *outcome);

/** Watches all entries, since Python is about to call the native function that was named. */
RkStepEventKind rk_search_enter_extension(RkInferior *inferior);

/** Completes the hook's @remark on a step that has ended in Python. */
void rk_search_remark_in_python(RkInferior *inferior, RkStepRemark *remark);

/** Forgets the search, and takes the step's traps out. */
void rk_search_end(RkInferior *inferior);
