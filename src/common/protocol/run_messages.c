#include "common/protocol/run_messages.h"

#include "common/base/text.h"
#include "common/protocol/blind_spot_messages.h"

const RkEnum rk_resume_verb_enum =
    RK_ENUM(ResumeVerb, "continue", "jump", "signal", "next", "step", "nexti", "stepi", "finish",
            "until", "advance", "reverse-continue", "reverse-next", "reverse-step", "reverse-nexti",
            "reverse-stepi", "reverse-finish");

bool rk_resume_verb_takes_count(RkResumeVerb verb)
{
    return verb == RK_RESUME_NEXT || verb == RK_RESUME_STEP || verb == RK_RESUME_NEXTI ||
           verb == RK_RESUME_STEPI ||
           (verb >= RK_RESUME_REVERSE_NEXT && verb <= RK_RESUME_REVERSE_STEPI);
}

void rk_resume_set_argument(RkResume *resume, const char *argument)
{
    guint64 count;
    if (rk_resume_verb_takes_count(resume->verb) &&
        g_ascii_string_to_unsigned(argument, 10, 1, G_MAXUINT32, &count, NULL)) {
        resume->count = count;
    } else if (*argument) {
        resume->target = g_strdup(argument);
    }
}

const RkSchema rk_resume_schema =
    RK_SCHEMA(Resume, RK_FIELD(RkResume, verb, ENUM, .enumeration = &rk_resume_verb_enum),
              RK_FIELD(RkResume, count, U32), RK_FIELD(RkResume, target, STRING),
              RK_FIELD(RkResume, is_plain, BOOL));

const RkSchema rk_kill_schema = RK_SCHEMA(Kill, RK_FIELD(RkKill, signal, I32));

static const RkField no_fields[] = {{NULL}};
const RkSchema rk_halt_schema = {"Halt", 1, no_fields};
const RkSchema rk_release_schema = {"Release", 1, no_fields};
const RkSchema rk_disown_schema = {"Disown", 1, no_fields};

const RkEnum rk_run_state_enum =
    RK_ENUM(RunState, "attaching", "running", "stopped", "ended", "released", "lost");

const char *rk_run_state_name(RkRunState state)
{
    return rk_text_intern(rk_run_state_enum.values[state == RK_ATTACHING ? RK_RUNNING : state]);
}

static const RkEnum remark_kinds =
    RK_ENUM(StepRemarkKind, "none", "not_called", "not_found", "no_line_tables", "ambiguous_object",
            "too_many_functions", "other_thread");

const RkSchema rk_step_remark_schema =
    RK_SCHEMA(StepRemark, RK_FIELD(RkStepRemark, kind, ENUM, .enumeration = &remark_kinds),
              RK_FIELD(RkStepRemark, function, STRING), RK_FIELD(RkStepRemark, module, TEXT));

const RkSchema rk_raised_schema =
    RK_SCHEMA(Raised, RK_FIELD(RkRaised, text, STRING, .required = true),
              RK_FIELD(RkRaised, place, STRUCT, .schema = &rk_place_schema));

static const RkEnum stop_reasons =
    RK_ENUM(StopReason, "step", "breakpoint", "catchpoint", "watchpoint", "watchpoint_scope",
            "signal", "no_history", "halt", "start", "before_start", "attach", "abort", "failure",
            "uncaught", "fatal_signal", "gpu_fault", "evaluated", "divergence", "other");

static const RkSchema abort_cause_schema =
    RK_SCHEMA(AbortCause, RK_FIELD(RkAbortCause, exit_status, U32),
              RK_FIELD(RkAbortCause, is_mpi_error, BOOL));

const RkSchema rk_stop_schema =
    RK_SCHEMA(Stop, RK_FIELD(RkStop, reason, ENUM, .enumeration = &stop_reasons),
              RK_FIELD(RkStop, breakpoint, U32), RK_FIELD(RkStop, other_breakpoints, RANKS),
              RK_FIELD(RkStop, signal, TEXT), RK_FIELD(RkStop, detail, STRING),
              RK_FIELD(RkStop, condition_error, STRING), RK_FIELD(RkStop, old_value, STRING),
              RK_FIELD(RkStop, value, STRING),
              RK_FIELD(RkStop, old_content, POINTER, .schema = &rk_content_schema),
              RK_FIELD(RkStop, content, POINTER, .schema = &rk_content_schema),
              RK_FIELD(RkStop, returned, STRING),
              RK_FIELD(RkStop, returned_content, POINTER, .schema = &rk_content_schema),
              RK_FIELD(RkStop, abort_cause, STRUCT, .schema = &abort_cause_schema),
              RK_FIELD(RkStop, remark, STRUCT, .schema = &rk_step_remark_schema),
              RK_FIELD(RkStop, history_limit, ENUM, .enumeration = &rk_history_limit_enum),
              RK_FIELD(RkStop, float_hit, POINTER, .schema = &rk_float_hit_schema),
              RK_FIELD(RkStop, divergence, POINTER, .schema = &rk_replay_stop_schema),
              RK_FIELD(RkStop, exceptions, LIST, .schema = &rk_raised_schema),
              RK_FIELD(RkStop, place, STRUCT, .schema = &rk_place_schema),
              RK_FIELD(RkStop, callee, TEXT), RK_FIELD(RkStop, is_in_worker, BOOL),
              RK_FIELD(RkStop, gpu, STRUCT, .schema = &rk_gpu_focus_schema),
              RK_FIELD(RkStop, gpu_advice, ENUM, .enumeration = &rk_gpu_advice_enum),
              RK_FIELD(RkStop, warp_place, POINTER, .schema = &rk_place_schema),
              RK_FIELD(RkStop, failure, POINTER, .schema = &rk_failure_schema));

static const RkEnum end_reasons =
    RK_ENUM(EndReason, "unknown", "exited", "signal", "killed", "obstacle", "cannot_attach",
            "cannot_open", "not_released", "debugger_ended");

static const RkEnum fates =
    RK_ENUM(OrphanFate, "core_file", "ended", "repaired_late", "left_stopped", "runs_on");

const RkSchema rk_end_schema = RK_SCHEMA(
    End, RK_FIELD(RkEnd, reason, ENUM, .enumeration = &end_reasons), RK_FIELD(RkEnd, status, I32),
    RK_FIELD(RkEnd, signal, TEXT), RK_FIELD(RkEnd, path, PATH), RK_FIELD(RkEnd, detail, STRING),
    RK_FIELD(RkEnd, fate, ENUM, .enumeration = &fates), RK_FIELD(RkEnd, is_gpu_dump, BOOL),
    RK_FIELD(RkEnd, is_debugger_old, BOOL));

const RkSchema rk_state_change_schema =
    RK_SCHEMA(StateChange, RK_FIELD(RkStateChange, state, ENUM, .enumeration = &rk_run_state_enum),
              RK_FIELD(RkStateChange, stop, POINTER, .schema = &rk_stop_schema),
              RK_FIELD(RkStateChange, end, POINTER, .schema = &rk_end_schema));

const RkSchema rk_returned_value_schema =
    RK_SCHEMA(ReturnedValue, RK_FIELD(RkReturnedValue, value, STRING, .required = true),
              RK_FIELD(RkReturnedValue, content, POINTER, .schema = &rk_content_schema));

static const RkEnum refusal_kinds =
    RK_ENUM(RunRefusalKind, "core_file", "no_such_call", "no_python_hook", "not_for_python",
            "post_mortem", "not_released", "no_replay", "no_stub", "threads", "software_watch");

const RkSchema rk_run_refusal_schema =
    RK_SCHEMA(RunRefusal, RK_FIELD(RkRunRefusal, kind, ENUM, .enumeration = &refusal_kinds),
              RK_FIELD(RkRunRefusal, detail, STRING),
              RK_FIELD(RkRunRefusal, obstacle, ENUM, .enumeration = &rk_python_obstacle_enum));

static const RkEnum notice_kinds =
    RK_ENUM(RunNoticeKind, "no_gpu_debugger", "gpu_runtime_loaded", "gpu_unavailable",
            "gpu_debugger_old", "gpu_driver_unfit", "no_disassembler", "trace_replaced",
            "out_of_scope", "own_trace", "undone", "hung_source");

const RkSchema rk_run_notice_schema =
    RK_SCHEMA(RunNotice, RK_FIELD(RkRunNotice, kind, ENUM, .enumeration = &notice_kinds),
              RK_FIELD(RkRunNotice, name, TEXT, .required = true));

const RkSchema *const rk_run_answers[] = {&rk_state_change_schema, &rk_returned_value_schema,
                                          &rk_run_refusal_schema,  &rk_run_notice_schema,
                                          &rk_blind_spot_schema,   NULL};
