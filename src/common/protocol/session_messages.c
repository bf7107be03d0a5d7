#include "common/protocol/session_messages.h"

const RkSchema rk_plain_text_schema =
    RK_SCHEMA(PlainText, RK_FIELD(RkPlainText, text, STRING, true));

static const RkEnum notice_kinds = RK_ENUM(
    NoticeKind, "is-running", "has-ended", "is-released", "is-lost", "not-attached", "not-started",
    "not-halted", "still-running", "timed-out", "interrupted", "threads-disagree");

const RkSchema rk_notice_schema =
    RK_SCHEMA(Notice, RK_FIELD(RkNotice, kind, ENUM, .enumeration = &notice_kinds),
              RK_FIELD(RkNotice, timeout_us, I64));

const RkSchema rk_blocked_wait_schema = RK_SCHEMA(
    BlockedWait, RK_FIELD(RkBlockedWait, call, TEXT, true),
    RK_FIELD(RkBlockedWait, stopped, RANKS, true), RK_FIELD(RkBlockedWait, is_guess, BOOL));

const RkSchema rk_deadlock_schema =
    RK_SCHEMA(Deadlock, RK_FIELD(RkDeadlock, summary, STRING, true));

const RkSchema rk_unreachable_node_schema = RK_SCHEMA(
    UnreachableNode, RK_FIELD(RkUnreachableNode, node, TEXT, true),
    RK_FIELD(RkUnreachableNode, reason, TEXT), RK_FIELD(RkUnreachableNode, is_final, BOOL));

const RkSchema rk_display_value_schema = RK_SCHEMA(
    DisplayValue, RK_FIELD(RkDisplayValue, number, U32, true),
    RK_FIELD(RkDisplayValue, expression, STRING, true),
    RK_FIELD(RkDisplayValue, value, STRING, true), RK_FIELD(RkDisplayValue, is_summary, BOOL));

static const RkEnum cut_kinds = RK_ENUM(CutKind, "printed", "past", "beyond-limits");

const RkSchema rk_cut_notice_schema =
    RK_SCHEMA(CutNotice, RK_FIELD(RkCutNotice, kind, ENUM, .enumeration = &cut_kinds),
              RK_FIELD(RkCutNotice, expression, STRING));

const RkSchema rk_output_forwarded_schema =
    RK_SCHEMA(OutputForwarded, RK_FIELD(RkOutputForwarded, file, STRING),
              RK_FIELD(RkOutputForwarded, failure, STRING));

static const RkEnum comparison_outcomes =
    RK_ENUM(ComparisonOutcome, "equal", "incomplete", "different");

const RkSchema rk_comparison_result_schema =
    RK_SCHEMA(ComparisonResult,
              RK_FIELD(RkComparisonResult, outcome, ENUM, .enumeration = &comparison_outcomes),
              RK_FIELD(RkComparisonResult, summary, STRING, true));

const RkSchema rk_comparison_remark_schema =
    RK_SCHEMA(ComparisonRemark, RK_FIELD(RkComparisonRemark, clause, STRING, true),
              RK_FIELD(RkComparisonRemark, omitted, RANKS));

const RkSchema *const rk_session_answers[] = {
    &rk_plain_text_schema,
    &rk_notice_schema,
    &rk_blocked_wait_schema,
    &rk_deadlock_schema,
    &rk_unreachable_node_schema,
    &rk_display_value_schema,
    &rk_output_forwarded_schema,
    &rk_comparison_result_schema,
    &rk_comparison_remark_schema,
    &rk_cut_notice_schema,
    NULL,
};
