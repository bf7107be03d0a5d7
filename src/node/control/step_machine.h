/* step_machine.h: the states that a resumed process goes through until it stops again.
 *
 * One step of the user's can take many of the debugger's: it is interrupted by sampling and by
 * breakpoints whose conditions are false, it passes through code that is not the user's, and it
 * crosses between Python and native code. This file decides what happens next, and does nothing
 * itself. stepping.c gives it events and carries out its actions. An action that has to look at the
 * process is answered with another event.
 *
 *   STOPPED      Nothing is under way.
 *   CONTINUING   It runs with no end in view, after continue, jump or signal.
 *   NATIVE       The debugger's own step, next, finish, until or advance is under way.
 *   RETURNING    It runs back to the frame where the step began, to go on with the step from there.
 *   INWARDS      smart_step.h looks for the user's code among what the line calls.
 *   OUTWARDS     A step has ended in glue, and runs on to the nearest of the user's frames.
 *   IN_PYTHON    Python's hook makes the step, until it reports or a watched entry is reached.
 *   HALTING      It has been interrupted, and its next stop of any kind is reported.
 *
 *   from                event                        to
 *   STOPPED             RESUME                       CONTINUING, NATIVE, RETURNING, INWARDS or
 *                                                    IN_PYTHON, by the verb and the frame
 *   STOPPED             RESUMED_ELSEWHERE            CONTINUING
 *   NATIVE, RETURNING   ORIGIN_FOUND, further out    RETURNING
 *   NATIVE, RETURNING   ORIGIN_FOUND, otherwise      NATIVE
 *   NATIVE              SEARCH_RESUMED, out of glue  OUTWARDS
 *   IN_PYTHON           SEARCH_RESUMED, at an entry  INWARDS
 *   any                 SEARCH_REACHED_PYTHON        IN_PYTHON
 *   any                 REPEAT                       as for RESUME
 *   any but STOPPED     HALT                         HALTING
 *   any                 STOPPED                      STOPPED
 *
 * SEARCH_REACHED_PYTHON and REPEAT are accepted in any state, but stepping.c sends
 * them only in answer to an action of a step.
 */
#pragma once

#include "common/protocol/run_messages.h"

typedef enum {
    RK_STEP_STATE_STOPPED,
    RK_STEP_STATE_CONTINUING,
    RK_STEP_STATE_NATIVE,
    RK_STEP_STATE_RETURNING,
    RK_STEP_STATE_INWARDS,
    RK_STEP_STATE_OUTWARDS,
    RK_STEP_STATE_IN_PYTHON,
    RK_STEP_STATE_HALTING,
} RkStepState;

/** All zeroes is a stopped process. Only rk_step_machine_advance() writes to it. */
typedef struct {
    RkStepState state;
    RkStepState halted_in; /* The state before HALTING. */
    RkResumeVerb verb;
    bool is_plain, has_target;
    uint32_t steps_left; /* After the present one. */
    bool skips_python;   /* The step began in native code that has called Python. */
    bool was_reissued;   /* The debugger has been given the step again, from further on. */
    bool holds_others;   /* Only the selected thread has been resumed so far. */
    bool keeps_thread;   /* The halt shows the selected thread, and not the first. */
} RkStepMachine;

/** The selected frame, where a step begins. */
typedef struct {
    int level;
    bool is_python, has_line, is_on_gpu;
    bool is_chosen;         /* Rankle has selected it, as the innermost of the user's own. */
    bool has_called_python; /* It is native, and Python frames lie inside it. */
} RkStepSite;

/** Where an interrupted step has got to. */
typedef struct {
    int level;             /* Of the frame where the step began; -1 if that has returned. */
    bool is_in_users_code; /* This and the rest are about the innermost frame. */
    bool is_on_same_line;
    bool is_past_start; /* On another line, at a higher address than where an until began. */
} RkStepOrigin;

typedef enum {
    RK_STEP_ON_RESUME,            /* request, site */
    RK_STEP_ON_REPEAT,            /* site. Answers REPEAT. */
    RK_STEP_ON_RESUMED_ELSEWHERE, /* By a command that was passed on to the debugger. */
    RK_STEP_ON_OTHERS_RESUMED,
    RK_STEP_ON_HALT,    /* keeps_thread */
    RK_STEP_ON_STOPPED, /* The process counts as stopped, or could not be resumed. */

    /* A thread has stopped. These have is_selected and the other facts about a stop. */
    RK_STEP_ON_UNWANTED_STOP, /* For nothing that concerns the user. */
    RK_STEP_ON_STEP_ENDED,    /* The debugger has finished the step that it was given. */
    RK_STEP_ON_PYTHON_REPORT, /* In Python's hook, and not for a breakpoint. */

    RK_STEP_ON_ORIGIN_FOUND, /* origin. Answers FIND_ORIGIN. */

    /* These answer SEARCH, LEAVE_GLUE, FOLLOW_THREAD and ENTER_EXTENSION. */
    RK_STEP_ON_SEARCH_RESUMED,
    RK_STEP_ON_SEARCH_REACHED_PYTHON,
    RK_STEP_ON_SEARCH_ARRIVED,
    RK_STEP_ON_SEARCH_BLOCKED, /* It cannot go on, so further steps would be of no use either. */
} RkStepEventKind;

typedef struct {
    RkStepEventKind kind;
    const RkResume *request;
    RkStepSite site;
    RkStepOrigin origin;
    bool keeps_thread;

    bool is_selected;   /* The thread that has stopped is the selected one. */
    bool stops_all;     /* The others have stopped with it, and the debugger has ended the step. */
    bool lacks_symbols; /* It is in a library whose symbols have not been read. */
    bool has_returned;  /* It has finished a frame. */
    bool is_at_entry;   /* It is at an entry into the user's code that the step watches. */
    bool is_at_extension; /* The hook says that the native function named by `step` is called. */
    bool has_arrived;     /* The hook says that its step is over. */
} RkStepEvent;

typedef enum {
    RK_STEP_DO_NOTHING,
    RK_STEP_DO_RUN,               /* Give the debugger the verb and its target, in frame level. */
    RK_STEP_DO_FINISH,            /* Run until the frame level returns. */
    RK_STEP_DO_RUN_PYTHON,        /* Give Python's hook the verb, and let the thread run. */
    RK_STEP_DO_CONTINUE_THREAD,   /* The one that has stopped. */
    RK_STEP_DO_CONTINUE_SELECTED, /* The selected thread. */
    RK_STEP_DO_INTERRUPT,
    RK_STEP_DO_FIND_ORIGIN,
    RK_STEP_DO_SEARCH,          /* Have smart_step.h judge the stack, and take the thread on. */
    RK_STEP_DO_LEAVE_GLUE,      /* The same, if the step has ended in glue. */
    RK_STEP_DO_FOLLOW_THREAD,   /* End the step in the thread that has stopped, or let that run. */
    RK_STEP_DO_ENTER_EXTENSION, /* Watch all entries, and no longer only those of one name. */
    RK_STEP_DO_REPEAT,          /* Begin the next of several steps. */
    RK_STEP_DO_STOP,            /* Report the end of the step. */
    RK_STEP_DO_STOP_HALTED,     /* Report the halt, once the thread to be shown has stopped. */
} RkStepActionKind;

/** What Python's hook is to do while native code runs. */
typedef enum {
    RK_HOOK_UNCHANGED,
    RK_HOOK_IDLE,
    RK_HOOK_STOP_ON_RETURN, /* In the Python that has called the native code. */
    RK_HOOK_STOP_ANYWHERE,  /* Also in Python that the native code calls. */
} RkHookOrder;

typedef struct {
    RkStepActionKind kind;
    int level;
    RkHookOrder hook;   /* To be given before the thread is resumed. */
    bool reports_value; /* The value that the event says was returned is the user's to see. */
} RkStepAction;

/** Takes @machine to its next state, and returns what is to be done. It has no other effect. */
RkStepAction rk_step_machine_advance(RkStepMachine *machine, const RkStepEvent *event);

/** Tests whether the selected thread is making a step, or was when it was halted. */
bool rk_step_machine_has_step(const RkStepMachine *machine);
