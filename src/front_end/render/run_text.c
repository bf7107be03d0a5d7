/* run_text.c: the words for the answers of run_messages.h. */
#include "common/protocol/blind_spot_messages.h"
#include "common/protocol/run_messages.h"
#include "front_end/render/content_text.h"
#include "front_end/render/exception_text.h"
#include "front_end/render/failure_text.h"
#include "front_end/render/float_text.h"
#include "front_end/render/inspect_text.h"
#include "front_end/render/python_text.h"
#include "front_end/render/replay_text.h"
#include "front_end/render/wording.h"

static const char *or_unknown(const char *text)
{
    return text ? text : "?";
}

static void append_failure(GString *text, const RkFailure *facts)
{
    RkFailure failure = facts ? *facts : (RkFailure){0};
    rk_failure_word(&failure);
    g_string_append_printf(text, "%c%s", g_ascii_toupper(failure.text[0]),
                           failure.text + (failure.text[0] != '\0'));
}

// Appends nothing for the end of a step.
static void append_reason(GString *text, const RkStop *stop)
{
    switch (stop->reason) {
    case RK_STOP_STEP:
        break;
    case RK_STOP_BREAKPOINT:
        g_string_append_printf(text, "Breakpoint %u", stop->breakpoint);
        break;
    case RK_STOP_CATCHPOINT:
        g_string_append_printf(text, "Catchpoint %u", stop->breakpoint);
        break;
    case RK_STOP_WATCHPOINT:
        g_string_append_printf(text, "Watchpoint %u", stop->breakpoint);
        break;
    case RK_STOP_WATCHPOINT_SCOPE:
        g_string_append_printf(text, "Watchpoint %u is out of scope, and deleted",
                               stop->breakpoint);
        break;
    case RK_STOP_SIGNAL:
        g_string_append_printf(text, "%s (%s)", or_unknown(stop->signal), or_unknown(stop->detail));
        break;
    case RK_STOP_NO_HISTORY:
        g_string_append(text, stop->history_limit == RK_HISTORY_START    ? "Back at the start"
                              : stop->history_limit == RK_HISTORY_ASTRAY ? "Stopped"
                                                                         : "No further back");
        break;
    case RK_STOP_HALT:
        g_string_append(text, "Halted");
        break;
    case RK_STOP_START:
        g_string_append(text, "At the start");
        break;
    case RK_STOP_BEFORE_START:
        g_string_append(text, "Held before main, which has no symbol");
        break;
    case RK_STOP_ATTACH:
        g_string_append(text, "Stopped");
        break;
    case RK_STOP_ABORT:
        if (stop->abort_cause.exit_status) {
            g_string_append_printf(text, "Ending the job with status %u",
                                   stop->abort_cause.exit_status);
        } else {
            g_string_append(text,
                            stop->abort_cause.is_mpi_error ? "Fatal MPI error" : "Ending the job");
        }
        break;
    case RK_STOP_FATAL_SIGNAL:
        g_string_append_printf(text, "Died of %s", or_unknown(stop->signal));
        break;
    case RK_STOP_GPU_FAULT:
        g_string_append(text, "Fault");
        break;
    case RK_STOP_EVALUATED:
        g_string_append(text, "Evaluated");
        break;
    case RK_STOP_FAILURE:
        append_failure(text, stop->failure);
        break;
    case RK_STOP_UNCAUGHT:
        g_string_append_printf(text, "Uncaught exception%s%s",
                               stop->detail ? " of the thread " : "",
                               stop->detail ? stop->detail : "");
        break;
    case RK_STOP_DIVERGENCE:
        g_string_append(text, rk_replay_stop_title(stop->divergence));
        break;
    case RK_STOP_OTHER:
        g_string_append(text, or_unknown(stop->detail));
        break;
    }
}

// Appends what comes before the place, such as "Halted in MPI_Recv, called by ".
static void append_introduction(GString *text, const RkStop *stop)
{
    bool has_reason = stop->reason != RK_STOP_STEP;
    append_reason(text, stop);
    if (stop->is_in_worker && has_reason) {
        g_string_append(text, stop->callee ? " in a worker process," : " in a worker process");
    }
    if (stop->gpu.block) {
        g_string_append(text, has_reason ? " on the GPU in " : "On the GPU in ");
        rk_gpu_focus_append(text, &stop->gpu);
        g_string_append(text, ", ");
    } else if (stop->callee) {
        g_string_append_printf(text, "%s %s, called by ", has_reason ? " in" : "In", stop->callee);
    } else if (has_reason) {
        g_string_append(text, ", ");
    }
}

static void append_history_limit(GString *text, const RkStop *stop)
{
    static const char *const reasons[] = {
        [RK_HISTORY_START] = "",
        [RK_HISTORY_CHANGE] = "\nYou changed the rank here, so what came before no longer leads to "
                              "this. Start the replay again to go further back.",
        [RK_HISTORY_SIGNAL] = "\nA signal came from outside here, which cannot be repeated.",
        [RK_HISTORY_SYSTEM_CALL] =
            "\nThe rank made a system call here that cannot be repeated, such "
            "as one that maps shared memory.",
        [RK_HISTORY_NO_FORK] = "\nThe system has refused the fork for a checkpoint. Free some "
                               "memory, or raise `ulimit -u`.",
        [RK_HISTORY_THREADS] = "\nThe rank has started a thread, which a checkpoint would lose.",
        [RK_HISTORY_ASTRAY] =
            "\nRun again from a checkpoint, the rank has not done the same, so its "
            "past is unknown. It may read the processor's random numbers, by rdrand.",
    };
    g_string_append(text, stop->reason == RK_STOP_NO_HISTORY ? reasons[stop->history_limit] : "");
}

static void append_remark(GString *text, const RkStepRemark *remark)
{
    switch (remark->kind) {
    case RK_REMARK_NONE:
        break;
    case RK_REMARK_NOT_CALLED:
        g_string_append_printf(text, "\n%s was not entered: this line did not call it.",
                               or_unknown(remark->function));
        break;
    case RK_REMARK_NOT_FOUND:
        g_string_append_printf(text,
                               "\n%s was not entered: this line called nothing of that name "
                               "in Python or in code that you have built with -g.",
                               or_unknown(remark->function));
        break;
    case RK_REMARK_NO_LINE_TABLES:
        g_string_append_printf(
            text, "\n%s was not entered: %s has no line tables for it. Build that with -g.",
            or_unknown(remark->function), or_unknown(remark->module));
        break;
    case RK_REMARK_AMBIGUOUS_OBJECT:
        g_string_append(text, "\nThe optimiser has hidden which function object this is; it may be "
                              "another of that line's.");
        break;
    case RK_REMARK_TOO_MANY_FUNCTIONS:
        g_string_append(text, "\nYour code has more functions than can be watched here, so a call "
                              "through a library may have been missed. `step NAME` watches one.");
        break;
    case RK_REMARK_OTHER_THREAD:
        g_string_append(text, "\nThis runs in another thread, which is now selected.");
        break;
    }
}

static void describe_returned_value(const void *body, GString *text)
{
    g_string_append_printf(text, "Value returned is %s", ((const RkReturnedValue *)body)->value);
    rk_content_describe(((const RkReturnedValue *)body)->content, text);
}

static void append_values(GString *text, const RkStop *stop)
{
    if (stop->condition_error) {
        g_string_append_printf(text, "\nIts condition cannot be tested: %s", stop->condition_error);
    } else if (stop->old_value) {
        g_string_append_printf(text, "\nOld value = %s", stop->old_value);
        rk_content_describe(stop->old_content, text);
        g_string_append_printf(text, "\nNew value = %s", or_unknown(stop->value));
        rk_content_describe(stop->content, text);
    } else if (stop->value) {
        g_string_append_printf(text, "\nValue = %s", stop->value);
        rk_content_describe(stop->content, text);
    } else if (stop->returned) {
        g_string_append_c(text, '\n');
        describe_returned_value(&(RkReturnedValue){stop->returned, stop->returned_content}, text);
    } else if (stop->reason == RK_STOP_EVALUATED) {
        g_string_append_printf(text, "\n%s", stop->detail ? stop->detail : "");
    }
}

static void append_stop(GString *text, const RkStop *stop)
{
    if (stop->divergence && !stop->callee) {
        append_reason(text, stop);
        g_string_append_printf(text, " in %s", or_unknown(stop->divergence->call));
    } else if (stop->abort_cause.exit_status && !stop->callee && !stop->place.file) {
        append_reason(text, stop); // main has returned, so no frame is the program's.
    } else {
        append_introduction(text, stop);
        rk_place_append(text, &stop->place);
    }
    rk_warp_place_append(text, stop->warp_place);
    rk_float_hit_append(text, stop->float_hit);
    rk_replay_stop_append(text, stop->divergence);
    rk_stop_exceptions_append(text, stop);
    append_values(text, stop);
    append_remark(text, &stop->remark);
    append_history_limit(text, stop);
    rk_gpu_advice_append(text, stop->gpu_advice);
}

static const char *describe_fate(RkOrphanFate fate)
{
    switch (fate) {
    case RK_FATE_CORE_FILE:
        break;
    case RK_FATE_ENDED:
        return " So has the rank.";
    case RK_FATE_REPAIRED_LATE:
        return " The rank's breakpoints were taken out afterwards. It runs on by itself, unless it "
               "had met one by then.";
    case RK_FATE_LEFT_STOPPED:
        return " The rank has no breakpoint left in it, and stays stopped, as it was found.";
    case RK_FATE_RUNS_ON:
        return " The rank runs on by itself, with no breakpoint left in it.";
    }
    return "";
}

static void append_end(GString *text, const RkEnd *end)
{
    switch (end->reason) {
    case RK_END_UNKNOWN:
        g_string_append(text, "Ended");
        break;
    case RK_END_EXITED:
        g_string_append_printf(text, "Exited with status %d", end->status);
        break;
    case RK_END_SIGNAL:
        g_string_append_printf(text, "Died of %s", or_unknown(end->signal));
        break;
    case RK_END_KILLED:
        g_string_append(text, "Killed");
        break;
    case RK_END_OBSTACLE:
        g_string_append(text, or_unknown(end->detail));
        break;
    case RK_END_CANNOT_ATTACH:
        g_string_append_printf(text, "gdb cannot attach: %s", or_unknown(end->detail));
        break;
    case RK_END_CANNOT_OPEN:
        g_string_append_printf(text, "gdb cannot open %s: %s", or_unknown(end->path),
                               or_unknown(end->detail));
        if (end->is_debugger_old) {
            g_string_append(
                text, "; cuda-gdb is too old for its kernels, so name a newer one with --debugger");
        }
        if (end->is_gpu_dump) {
            g_string_append(text, "; `rankle stacks` reads a GPU's dump without a debugger");
        }
        break;
    case RK_END_NOT_RELEASED:
        g_string_append(text, "Not released");
        break;
    case RK_END_DEBUGGER_ENDED:
        g_string_append_printf(text, "Its gdb has ended%s%s.%s", end->detail ? ": it " : "",
                               end->detail ? end->detail : "", describe_fate(end->fate));
        break;
    }
}

static void describe_change(const void *body, GString *text)
{
    const RkStateChange *change = body;
    if (change->stop) {
        append_stop(text, change->stop);
    } else if (change->end) {
        append_end(text, change->end);
    } else {
        g_string_append(text, change->state == RK_RELEASED ? "Released" : "Running");
    }
}

static void describe_refusal(const void *body, GString *text)
{
    const RkRunRefusal *refusal = body;
    switch (refusal->kind) {
    case RK_RUN_REFUSAL_CORE_FILE:
        g_string_append(text, "This is a core file, which cannot run.");
        break;
    case RK_RUN_REFUSAL_NO_SUCH_CALL:
        g_string_append_printf(text, "Nothing here is called %s; `info calls` lists this line's.",
                               or_unknown(refusal->detail));
        break;
    case RK_RUN_REFUSAL_NO_PYTHON_HOOK:
        g_string_append_printf(
            text, "It cannot step by Python lines, since %s. `frame 0` selects native code.",
            rk_python_obstacle_describe(refusal->obstacle));
        break;
    case RK_RUN_REFUSAL_NOT_FOR_PYTHON:
        g_string_append(
            text, "That does not work in a Python frame; use `tbreak FILE:LINE` and `continue`.");
        break;
    case RK_RUN_REFUSAL_POST_MORTEM:
        g_string_append(
            text,
            "It cannot step, since the exception has ended these frames. `continue` "
            "lets the exception take its course, and `catch exception` stops where one is raised.");
        break;
    case RK_RUN_REFUSAL_NO_REPLAY:
        g_string_append(text,
                        "Only a replay can run backwards. Record the rank with `rankle record "
                        "--ranks R -- LAUNCH...`, then open that with `rankle replay DIR`.");
        break;
    case RK_RUN_REFUSAL_NO_STUB:
        g_string_append(text, "Running backwards needs x86-64, and a Rankle built with Zydis 4.");
        break;
    case RK_RUN_REFUSAL_THREADS:
        g_string_append(text, "It cannot run backwards, since it has started a thread, which a "
                              "checkpoint would lose. Record it with one thread, as by "
                              "OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1.");
        break;
    case RK_RUN_REFUSAL_SOFTWARE_WATCH:
        g_string_append_printf(
            text,
            "The processor cannot watch %s, and going back by single instructions could take "
            "hours. Delete that watchpoint, and watch a number in memory with `watch -l`.",
            or_unknown(refusal->detail));
        break;
    case RK_RUN_REFUSAL_NOT_RELEASED:
        g_string_append_printf(text, "Not released: %s", or_unknown(refusal->detail));
        break;
    }
}

static void describe_notice(const void *body, GString *text)
{
    const RkRunNotice *notice = body;
    switch (notice->kind) {
    case RK_RUN_NOTICE_HUNG_SOURCE:
        g_string_append_printf(
            text, "%s is on a file system that does not answer, so sources there are not shown.",
            notice->name);
        break;
    case RK_RUN_NOTICE_NO_GPU_DEBUGGER:
        g_string_append_printf(
            text, "It has kernels, but %s is not in PATH, so only its host's code can be debugged.",
            notice->name);
        break;
    case RK_RUN_NOTICE_GPU_RUNTIME_LOADED:
        g_string_append_printf(
            text, "It has loaded a GPU's runtime. To stop in kernels, start with --debugger %s.",
            notice->name);
        break;
    case RK_RUN_NOTICE_GPU_UNAVAILABLE:
        g_string_append_printf(text,
                               "%s cannot debug this rank's kernels. Some GPUs serve only one "
                               "debugger, or none while they drive a display: give each rank a GPU "
                               "of its own, or attach to one of those that share it.",
                               notice->name);
        break;
    case RK_RUN_NOTICE_GPU_DEBUGGER_OLD:
        g_string_append_printf(
            text,
            "%s is too old for this rank's kernels: it may misread them, or leave the rank "
            "hanging. Name one with --debugger that is as new as both the compiler and "
            "the driver, whose CUDA version `nvidia-smi` shows.",
            notice->name);
        break;
    case RK_RUN_NOTICE_GPU_DRIVER_UNFIT:
        g_string_append_printf(
            text,
            "%s does not work with this rank's GPU, or with the version of its driver or runtime. "
            "Name the one of their release with --debugger. `--debugger gdb` debugs the host's "
            "code alone.",
            notice->name);
        break;
    case RK_RUN_NOTICE_NO_DISASSEMBLER:
        g_string_append_printf(
            text,
            "cuda-gdb cannot find %s, which it needs to step and to disassemble in a kernel. "
            "Put the CUDA toolkit's cuobjdump and nvdisasm in PATH, and start Rankle again.",
            notice->name);
        break;
    case RK_RUN_NOTICE_OUT_OF_SCOPE:
        g_string_append_printf(text,
                               "A name in `%s` is out of scope at some of its breakpoint's places. "
                               "The rank does not stop at those.",
                               notice->name);
        break;
    case RK_RUN_NOTICE_UNDONE:
        g_string_append(text,
                        "What you had changed is undone, since the past runs as it did. A "
                        "change lasts only at the furthest point that the replay has reached.");
        break;
    case RK_RUN_NOTICE_OWN_TRACE:
        g_string_append_printf(text, "It does not stop at Python lines, since %s.",
                               rk_python_obstacle_describe(RK_PYTHON_OBSTACLE_OWN_TRACE));
        break;
    case RK_RUN_NOTICE_TRACE_REPLACED:
        g_string_append_printf(text,
                               "%s calls sys.settrace(), so that thread no longer stops at Python "
                               "lines. Run without coverage tools and other debuggers.",
                               notice->name);
        break;
    }
}

static void describe_blind_spot(const void *body, GString *text)
{
    const RkBlindSpot *spot = body;
    const char *detail = spot->detail ? spot->detail : "?";
    switch (spot->kind) {
    case RK_BLIND_SPOT_RAW_THREAD:
        g_string_append_printf(text,
                               "%s starts a thread with `_thread`, which does not stop at Python "
                               "lines. One of `threading` does.",
                               detail);
        break;
    case RK_BLIND_SPOT_SUBINTERPRETER:
        g_string_append_printf(
            text, "Before %s it has run a subinterpreter, which does not stop at Python lines.",
            detail);
        break;
    case RK_BLIND_SPOT_SURPLUS_WORKER:
        g_string_append_printf(text,
                               "It has more than %s child processes at once, and the others do not "
                               "stop at breakpoints. Run with fewer workers.",
                               detail);
        break;
    case RK_BLIND_SPOT_GPU_WORKER:
        g_string_append(text, "Its child processes do not stop at breakpoints under a GPU's "
                              "debugger. They do with `--debugger gdb`.");
        break;
    case RK_BLIND_SPOT_UNTRACED_WORKER:
        g_string_append(text, "Its child processes do not stop at Python lines. They do in a job "
                              "that `rankle debug` has launched.");
        break;
    }
}

const RkWording rk_run_wordings[] = {
    {&rk_state_change_schema, describe_change},
    {&rk_returned_value_schema, describe_returned_value},
    {&rk_run_refusal_schema, describe_refusal},
    {&rk_run_notice_schema, describe_notice},
    {&rk_blind_spot_schema, describe_blind_spot},
    {NULL},
};
