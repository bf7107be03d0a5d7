#include "common/protocol/command_messages.h"

#include "common/protocol/history_messages.h"

const RkSchema rk_frame_command_request_schema =
    RK_SCHEMA(FrameCommandRequest, RK_FIELD(RkFrameCommandRequest, line, STRING, .required = true));

static const RkEnum variable_actions =
    RK_ENUM(VariableAction, "evaluate", "print", "assign", "list-locals", "list-arguments", "test",
            "show-whole");

const RkSchema rk_variable_request_schema = RK_SCHEMA(
    VariableRequest, RK_FIELD(RkVariableRequest, action, ENUM, .enumeration = &variable_actions),
    RK_FIELD(RkVariableRequest, argument, STRING, .required = true),
    RK_FIELD(RkVariableRequest, is_read_only, BOOL));

const RkSchema rk_pass_through_request_schema = RK_SCHEMA(
    PassThroughRequest, RK_FIELD(RkPassThroughRequest, line, STRING, .required = true),
    RK_FIELD(RkPassThroughRequest, is_for_all, BOOL), RK_FIELD(RkPassThroughRequest, folder, PATH),
    RK_FIELD(RkPassThroughRequest, file_mark, STRING));

const RkSchema rk_debugger_text_schema =
    RK_SCHEMA(DebuggerText, RK_FIELD(RkDebuggerText, text, STRING, .required = true));

static const RkEnum refusal_reasons =
    RK_ENUM(RefusalReason, "not", "rankle-has-it", "changes-inferiors", "reads-lines",
            "reads-commands", "asks-questions", "needs-terminal", "bypasses-rankle",
            "drops-symbols", "ada-tasks", "use-break", "use-tbreak", "use-tbreak-or-ignore",
            "needs-stub", "runs-backwards", "displays", "follows-forks", "run-control-setting");

static const RkEnum remark_kinds = RK_ENUM(
    RemarkKind, "text", "left-out", "saved", "no-such-thread", "thread-has-ended", "output-cut",
    "no-variables", "python-value", "symbols-read", "with-usage", "frame-apply-usage",
    "thread-apply-usage", "thread-find-usage", "handle-usage", "second-thread-apply", "refused",
    "needs-all-ranks", "needs-own-line", "setting-needs-all-ranks", "qualified-thread",
    "unknown-signal", "cannot-read", "cannot-write", "not-in-history", "python-in-history",
    "no-memory-position", "missing-argument", "nested-too-deeply", "loop-limit", "interrupted",
    "running", "script-on-inferiors", "script-on-all-ranks", "script-repeats-shell",
    "script-shares-file", "script-beyond-focus");

const RkSchema rk_command_remark_schema =
    RK_SCHEMA(CommandRemark, RK_FIELD(RkCommandRemark, kind, ENUM, .enumeration = &remark_kinds),
              RK_FIELD(RkCommandRemark, subject, STRING), RK_FIELD(RkCommandRemark, number, U32),
              RK_FIELD(RkCommandRemark, host, TEXT),
              RK_FIELD(RkCommandRemark, reason, ENUM, .enumeration = &refusal_reasons));

const RkSchema rk_command_output_schema = RK_SCHEMA(
    CommandOutput, RK_FIELD(RkCommandOutput, output, LIST, .schema = &rk_command_remark_schema),
    RK_FIELD(RkCommandOutput, notes, LIST, .schema = &rk_command_remark_schema),
    RK_FIELD(RkCommandOutput, gpu_advice, ENUM, .enumeration = &rk_gpu_advice_enum));

const RkSchema *const rk_command_answers[] = {&rk_debugger_text_schema, &rk_command_output_schema,
                                              &rk_kept_history_schema, NULL};
