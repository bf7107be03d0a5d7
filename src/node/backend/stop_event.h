/* stop_event.h: what a back end reports when one thread has stopped. */
#pragma once

#include "common/model/float_hit.h"
#include "node/backend/native_stack.h"

typedef enum {
    /* The debugger gave no reason. It does that for some interruptions, and when a function without
     * debug information has returned. */
    RK_EVENT_UNEXPLAINED,
    RK_EVENT_INTERRUPTED, /* By Rankle, or by SIGSTOP. */
    RK_EVENT_SIGNAL,
    RK_EVENT_BREAKPOINT,       /* One at an address. Some catchpoints are made of those. */
    RK_EVENT_WATCHPOINT,       /* Its expression was read or written. */
    RK_EVENT_WATCHPOINT_SCOPE, /* The frame of its expression has returned. */
    RK_EVENT_LIBRARIES,        /* One has been loaded or unloaded. */
    RK_EVENT_EXEC,
    RK_EVENT_STEP_ENDED, /* Also by reaching the location of until or advance. */
    RK_EVENT_RETURNED,   /* The frame that it was to finish has returned. */
    /* A function that the user called has returned, after a stop inside it. It has no frame. */
    RK_EVENT_CALL_RETURNED,
    RK_EVENT_FLOAT_TRAP, /* A SIGFPE that control/ has found to be a catchpoint's. */
    RK_EVENT_NO_HISTORY, /* A replay can go no further back. */
    RK_EVENT_OTHER,
} RkStopEventKind;

/** Texts that are const are interned. What does not apply is NULL or 0. */
typedef struct {
    RkStopEventKind kind;
    const char *reason; /* The debugger's own word for the kind. */
    RkNativeFrame frame;
    /* The debugger's numbers for the breakpoint or catchpoint, and for the watchpoint. There are
     * both if a breakpoint is right after the instruction that has set the watchpoint off. */
    int breakpoint, watchpoint;
    const char *signal, *signal_meaning;
    char *old_value, *value; /* Of a watched expression. */
    char *returned;          /* The function's value. */
    char *returned_variable; /* The debugger's variable that holds it. */
    RkFloatHit *float_hit;
    int level; /* Of the frame in which conditions are tested. */

    bool is_in_call;  /* The breakpoint was hit in a function that the user has called. */
    bool is_deferred; /* control/ has put off judging it until its next round. */
    GHashTable *condition_results; /* For control/hits.h. It is freed with the event. */
} RkStopEvent;

/** Frees @event, which may be NULL. */
void rk_stop_event_free(RkStopEvent *event);

/** Tests whether the thread of @event, which may be NULL, has stopped only since it was told to. */
bool rk_stop_event_is_interruption(const RkStopEvent *event);

static inline bool rk_stop_event_is_hit(const RkStopEvent *event)
{
    return event->breakpoint || event->watchpoint || event->kind == RK_EVENT_FLOAT_TRAP;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkStopEvent, rk_stop_event_free)
