#include "node/control/step_machine.h"

static bool is_step(RkStepState state)
{
    return state != RK_STEP_STATE_STOPPED && state != RK_STEP_STATE_CONTINUING &&
           state != RK_STEP_STATE_HALTING;
}

// Tests whether gdb's own step command is running, or will be reissued once the thread is back in
// the step's frame.
static bool is_native_step(RkStepState state)
{
    return state == RK_STEP_STATE_NATIVE || state == RK_STEP_STATE_RETURNING;
}

static RkStepState state_before_halt(const RkStepMachine *machine)
{
    return machine->state == RK_STEP_STATE_HALTING ? machine->halted_in : machine->state;
}

bool rk_step_machine_has_step(const RkStepMachine *machine)
{
    return is_step(state_before_halt(machine));
}

// These can end in the caller of the frame where they began, which may be glue or Python.
static bool may_end_in_caller(RkResumeVerb verb)
{
    return verb == RK_RESUME_NEXT || verb == RK_RESUME_FINISH || verb == RK_RESUME_UNTIL;
}

static RkStepAction begin_native_step(RkStepMachine *machine, const RkStepSite *site)
{
    RkResumeVerb verb = machine->verb;
    bool searches =
        verb == RK_RESUME_STEP && !machine->is_plain && site->has_line && !site->is_on_gpu;
    bool may_return = searches || may_end_in_caller(verb);
    // Python that the frame has called runs to its end first, and the hook must not stop it.
    machine->skips_python = may_return && site->has_called_python;
    RkHookOrder hook = !may_return || machine->skips_python ? RK_HOOK_IDLE
                       : searches                           ? RK_HOOK_STOP_ANYWHERE
                                                            : RK_HOOK_STOP_ON_RETURN;

    // A step by lines starts from the frame that the user is shown. If Rankle chose an outer frame,
    // first return to that frame.
    bool is_by_line =
        searches || (!machine->has_target &&
                     (verb == RK_RESUME_NEXT || verb == RK_RESUME_STEP || verb == RK_RESUME_UNTIL));
    bool returns_first = is_by_line && (site->is_chosen || machine->skips_python);
    machine->state = searches        ? RK_STEP_STATE_INWARDS
                     : returns_first ? RK_STEP_STATE_RETURNING
                                     : RK_STEP_STATE_NATIVE;
    if (returns_first) {
        return (RkStepAction){RK_STEP_DO_FINISH, site->level - 1, hook};
    }
    return (RkStepAction){verb == RK_RESUME_FINISH ? RK_STEP_DO_FINISH : RK_STEP_DO_RUN,
                          site->level, hook};
}

static RkStepAction begin(RkStepMachine *machine, const RkStepSite *site)
{
    machine->skips_python = machine->was_reissued = false;
    if (!rk_resume_verb_is_step(machine->verb)) {
        machine->state = RK_STEP_STATE_CONTINUING;
        return (RkStepAction){RK_STEP_DO_RUN, site->level, RK_HOOK_IDLE};
    }
    if (site->is_python) {
        machine->state = RK_STEP_STATE_IN_PYTHON;
        return (RkStepAction){RK_STEP_DO_RUN_PYTHON};
    }
    return begin_native_step(machine, site);
}

// Steps are made one by one, so that one that is interrupted does not take the rest with it.
static RkStepAction resume(RkStepMachine *machine, const RkStepEvent *event)
{
    const RkResume *request = event->request;
    *machine = (RkStepMachine){.verb = request->verb,
                               .is_plain = request->is_plain,
                               .has_target = request->target != NULL,
                               .steps_left = MAX(request->count, 1) - 1,
                               .holds_others = true};
    return begin(machine, &event->site);
}

static RkStepAction halt(RkStepMachine *machine, const RkStepEvent *event)
{
    if (machine->state == RK_STEP_STATE_STOPPED) {
        return (RkStepAction){RK_STEP_DO_NOTHING};
    }
    // A halt normally shows the rank's first thread. During a step it shows the thread that steps.
    machine->keeps_thread |= event->keeps_thread || is_step(machine->state);
    machine->halted_in = state_before_halt(machine);
    machine->state = RK_STEP_STATE_HALTING;
    machine->steps_left = 0;
    machine->holds_others = false;
    return (RkStepAction){RK_STEP_DO_INTERRUPT};
}

static RkStepAction arrive(const RkStepMachine *machine)
{
    return (RkStepAction){machine->steps_left > 0 ? RK_STEP_DO_REPEAT : RK_STEP_DO_STOP};
}

static RkStepAction end_native_step(RkStepMachine *machine)
{
    machine->state = RK_STEP_STATE_NATIVE;
    return may_end_in_caller(machine->verb) ? (RkStepAction){RK_STEP_DO_LEAVE_GLUE}
                                            : arrive(machine);
}

static RkStepAction take_stop_in_python(const RkStepEvent *event)
{
    // The thread is back in the native code that has called the Python frame.
    if (event->has_returned) {
        return (RkStepAction){RK_STEP_DO_STOP};
    }
    return (RkStepAction){event->is_at_entry ? RK_STEP_DO_SEARCH : RK_STEP_DO_CONTINUE_SELECTED};
}

static RkStepAction take_unwanted_stop(RkStepMachine *machine, const RkStepEvent *event)
{
    if (machine->state == RK_STEP_STATE_HALTING) {
        return (RkStepAction){RK_STEP_DO_STOP_HALTED};
    }
    if (!is_step(machine->state) || (!event->is_selected && !event->stops_all)) {
        return (RkStepAction){event->is_at_entry && is_step(machine->state)
                                  ? RK_STEP_DO_FOLLOW_THREAD
                                  : RK_STEP_DO_CONTINUE_THREAD};
    }
    if (is_native_step(machine->state)) {
        return (RkStepAction){RK_STEP_DO_FIND_ORIGIN};
    }
    if (machine->state == RK_STEP_STATE_IN_PYTHON) {
        return take_stop_in_python(event);
    }
    return (RkStepAction){RK_STEP_DO_SEARCH};
}

static RkStepAction take_end_of_step(RkStepMachine *machine, const RkStepEvent *event)
{
    if (!event->is_selected || !is_step(machine->state)) {
        // In a step's other states the `finish` was Rankle's own, so its returned value is not
        // shown.
        RkStepState state = state_before_halt(machine);
        bool is_users = !event->is_selected || !is_step(state) || state == RK_STEP_STATE_NATIVE;
        return (RkStepAction){RK_STEP_DO_STOP, .reports_value = is_users};
    }
    // Without a callee's symbols, the debugger may not notice that it has stepped into one.
    // An until that was given again inside a loop ends at the next line, and not after the loop.
    bool may_be_in_loop =
        machine->was_reissued && machine->verb == RK_RESUME_UNTIL && !machine->has_target;
    if (machine->state != RK_STEP_STATE_NATIVE || event->lacks_symbols || may_be_in_loop) {
        return take_unwanted_stop(machine, event);
    }
    RkStepAction action = end_native_step(machine);
    action.reports_value = true;
    return action;
}

static RkStepAction take_python_report(RkStepMachine *machine, const RkStepEvent *event)
{
    if (event->has_arrived && event->is_selected && rk_step_machine_has_step(machine)) {
        return arrive(machine);
    }
    if (machine->state == RK_STEP_STATE_HALTING) {
        return (RkStepAction){RK_STEP_DO_STOP_HALTED};
    }
    bool searches = is_step(machine->state) && !is_native_step(machine->state);
    return (RkStepAction){event->is_at_extension && event->is_selected && searches
                              ? RK_STEP_DO_ENTER_EXTENSION
                              : RK_STEP_DO_CONTINUE_THREAD};
}

// The thread is in the frame where the step began. Tests whether the step has further to go.
static bool is_unfinished(const RkStepMachine *machine, const RkStepOrigin *origin)
{
    if (machine->has_target) {
        return true;
    }
    if (machine->verb == RK_RESUME_UNTIL) {
        return !origin->is_past_start;
    }
    return machine->verb != RK_RESUME_NEXTI && machine->verb != RK_RESUME_STEPI &&
           origin->is_on_same_line;
}

// The debugger forgets a step when the thread stops for anything else, so it is given again.
static RkStepAction take_up_again(RkStepMachine *machine, const RkStepOrigin *origin)
{
    bool has_entered =
        origin->level == 1 && machine->verb == RK_RESUME_STEP && origin->is_in_users_code;
    if (origin->level < 0 || has_entered) {
        return end_native_step(machine);
    }
    machine->state = RK_STEP_STATE_NATIVE;
    machine->was_reissued = true;
    if (machine->verb == RK_RESUME_FINISH) {
        return (RkStepAction){RK_STEP_DO_FINISH, origin->level};
    }
    // The goal may lie in the very call that the thread is in.
    if (machine->has_target && machine->verb == RK_RESUME_ADVANCE) {
        return (RkStepAction){RK_STEP_DO_RUN, origin->level};
    }
    if (origin->level > 0) {
        machine->state = RK_STEP_STATE_RETURNING;
        return (RkStepAction){RK_STEP_DO_FINISH, origin->level - 1};
    }
    return is_unfinished(machine, origin) ? (RkStepAction){RK_STEP_DO_RUN, 0}
                                          : end_native_step(machine);
}

RkStepAction rk_step_machine_advance(RkStepMachine *machine, const RkStepEvent *event)
{
    switch (event->kind) {
    case RK_STEP_ON_RESUME:
        return resume(machine, event);
    case RK_STEP_ON_REPEAT:
        machine->steps_left--;
        return begin(machine, &event->site);
    case RK_STEP_ON_RESUMED_ELSEWHERE:
        if (machine->state == RK_STEP_STATE_STOPPED) {
            *machine = (RkStepMachine){RK_STEP_STATE_CONTINUING, .holds_others = true};
        }
        break;
    case RK_STEP_ON_OTHERS_RESUMED:
        machine->holds_others = false;
        break;
    case RK_STEP_ON_HALT:
        return halt(machine, event);
    case RK_STEP_ON_STOPPED:
        *machine = (RkStepMachine){RK_STEP_STATE_STOPPED};
        break;
    case RK_STEP_ON_UNWANTED_STOP:
        return take_unwanted_stop(machine, event);
    case RK_STEP_ON_STEP_ENDED:
        return take_end_of_step(machine, event);
    case RK_STEP_ON_PYTHON_REPORT:
        return take_python_report(machine, event);
    case RK_STEP_ON_ORIGIN_FOUND:
        return take_up_again(machine, &event->origin);
    case RK_STEP_ON_SEARCH_RESUMED:
        if (machine->state == RK_STEP_STATE_NATIVE) {
            machine->state = RK_STEP_STATE_OUTWARDS;
        } else if (machine->state == RK_STEP_STATE_IN_PYTHON) {
            machine->state = RK_STEP_STATE_INWARDS;
        }
        break;
    case RK_STEP_ON_SEARCH_REACHED_PYTHON:
        machine->state = RK_STEP_STATE_IN_PYTHON;
        return (RkStepAction){RK_STEP_DO_CONTINUE_SELECTED, .hook = machine->skips_python
                                                                        ? RK_HOOK_STOP_ON_RETURN
                                                                        : RK_HOOK_UNCHANGED};
    case RK_STEP_ON_SEARCH_ARRIVED:
        return arrive(machine);
    case RK_STEP_ON_SEARCH_BLOCKED:
        return (RkStepAction){RK_STEP_DO_STOP};
    }
    return (RkStepAction){RK_STEP_DO_NOTHING};
}
