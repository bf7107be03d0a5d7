/* breakpoint_ops.h: how a back end is told to insert and remove breakpoints.
 *
 * One debugger has several inferiors, and most of its breakpoints are in all of them. A `number`
 * here is the debugger's own, and not the job's. Lists of inferiors may span several debuggers,
 * which then work at the same time. */
#pragma once

#include "common/protocol/breakpoint_messages.h"
#include "node/backend/backend.h"
#include "node/recovery/float_port.h"
#include "node/recovery/patch_layout.h"

/** One of the addresses at which a breakpoint is in one inferior. */
typedef struct {
    int index;        /* Among all locations of that breakpoint, from 1. */
    uint64_t address; /* 0 while it is pending. */
    const char *file; /* Interned; NULL without line information. */
    uint32_t line;
    bool is_enabled; /* cuda-gdb disables those in the host's stub for a kernel. */
} RkBackendLocation;

/** What a debugger has made of a new breakpoint. */
typedef struct {
    RkInferior *inferior; /* Through which it was inserted. */
    bool is_shared;       /* It is in all inferiors of that one's debugger. */
    int number;
    char *error; /* In the debugger's words; NULL unless it has refused. */
} RkInsertion;

/** One inferior's part of a change to a breakpoint. */
typedef struct {
    RkInferior *inferior;
    int number;
    char *error; /* Is set if the debugger refuses. The caller frees it. */
} RkBreakpointEdit;

/** Events that stop an inferior only once they are asked for. */
typedef enum {
    RK_CATCH_LOAD = 1 << 0, /* Of a library that is not the system's. */
    RK_CATCH_UNLOAD = 1 << 1,
    RK_CATCH_EXEC = 1 << 2,
    RK_CATCH_PYTHON_HOOK = 1 << 3, /* The loading of RK_PYTHON_LIBRARY. */
} RkCatchEvent;

/** An entry in the result of list_functions(). It has an error, or else a path and a name. */
typedef struct {
    RkInferior *inferior;
    const char *path, *name; /* Interned. */
    char *error;
} RkFoundFunction;

typedef enum {
    RK_EVALUATE_VALUE,
    RK_EVALUATE_CONDITION,
    RK_EVALUATE_PRINTF, /* The expression is the arguments of a printf. */
} RkEvaluationKind;

/** An expression that has been sent to a debugger. */
typedef struct RkEvaluation RkEvaluation;

/** The caller frees both texts, and the content. */
typedef struct {
    char *text;   /* The value, or what printf has printed. NULL for a condition, or an error. */
    bool is_true; /* For a condition. */
    char *error;
    bool lacks_name;    /* That is the error. */
    RkContent *content; /* Of a value whose text is cut short. */
} RkEvaluationResult;

/** How many hits a debugger has passed by itself, at the breakpoint with its @number. */
typedef struct {
    int number;
    int64_t n_passes;
} RkPassCount;

struct RkBreakpointOps {
    /**
     * Inserts @spec for all of @inferiors, and leaves it pending if its location is unknown. Checks
     * its condition. Returns an array of RkInsertion that frees their errors: one for each
     * debugger, or for each inferior if the breakpoint cannot be shared.
     */
    GArray *(*insert)(const GPtrArray *inferiors, const RkBreakpointSpec *spec);

    /** Inserts a shared breakpoint at the function with just this @name. Returns 0 if none has. */
    int (*insert_at_function)(RkInferior *inferior, const char *name);

    /** Inserts a breakpoint in @inferior alone. Returns its number, or 0. */
    int (*insert_at_address)(RkInferior *inferior, uint64_t address);

    /**
     * Tests whether the debugger itself tests the condition of such a breakpoint. If not, it
     * reports every hit, and the caller evaluates the condition.
     */
    bool (*tests_condition)(const RkInferior *inferior, RkBreakpointKind kind);

    /** Applies @change, which enables, disables or sets a condition, to each RkBreakpointEdit. */
    void (*change)(GArray *edits, RkBreakpointKind kind, const RkChangeBreakpoint *change);

    /** Returns, for each debugger, an RkFoundFunction for each match. The array frees the errors.
     */
    GArray *(*list_functions)(const GPtrArray *inferiors, const char *regex);

    /** Waits for @evaluation, and frees it. */
    RkEvaluationResult (*finish_evaluation)(RkEvaluation *evaluation);

    /** Has the debugger's library carry out @order. @code is a patch's trampoline, or NULL. */
    RkPatchReply (*order_patch)(RkInferior *inferior, const RkPatchOrder *order, GBytes *code);

    /** Likewise for floating-point exceptions. Returns false if the library cannot, or is absent.
     */
    bool (*order_floats)(RkInferior *inferior, const RkFloatOrder *order);

    /**
     * Tests whether such an order has caused the SIGFPE for which @thread has stopped. If so, reads
     * its @fault, and keeps the signal from the program.
     */
    bool (*take_float_fault)(RkInferior *inferior, int thread, RkFloatFault *fault);

    /**
     * Has the debugger pass those hits in @inferior, at the address where @thread stands, for which
     * @condition is false. That has just been evaluated there. Returns false if it cannot.
     */
    bool (*begin_pretest)(RkInferior *inferior, int thread, int number, const char *condition);

    /** Ends all that in @inferior. Returns RkPassCounts. */
    GArray *(*end_pretests)(RkInferior *inferior);

    /* The rest do not wait. */

    /** Tests whether the debugger single-steps the threads for this watchpoint. */
    bool (*is_software_watchpoint)(const RkInferior *inferior, int number);

    /** Returns how long @inferior's debugger has run so far, or has waited for a processor. */
    int64_t (*read_busy_us)(const RkInferior *inferior);

    /** Begins to evaluate one of a breakpoint's expressions in the frame at @level of @thread. */
    RkEvaluation *(*begin_evaluation)(RkInferior *inferior, int thread, int level,
                                      RkEvaluationKind kind, const char *expression);

    /** Deletes the breakpoint from all inferiors of @inferior's debugger. */
    void (*remove)(const RkInferior *inferior, int number);

    /** Returns the RkBackendLocations that the breakpoint has in @inferior. */
    GArray *(*list_locations)(const RkInferior *inferior, int number);

    /** Tests whether the breakpoint has ever had a location in a GPU's code. */
    bool (*was_in_kernel)(const RkInferior *inferior, int number);

    void (*disable_location)(const RkInferior *inferior, int number, int index);

    /** Disables the locations that a shared breakpoint has in @inferior, if the debugger can. */
    void (*disable_in_inferior)(const RkInferior *inferior, int number);

    /** Undoes that. */
    void (*enable_in_inferior)(const RkInferior *inferior, int number);

    /** Has @inferior stop at each such @event from now on. Asking again does nothing. */
    void (*catch_event)(RkInferior *inferior, RkCatchEvent event);

    /** Has the sources that were built in the interned folder @from read from @to. */
    void (*map_sources)(const RkInferior *inferior, const char *from, const char *to);
};
