/* session_text.c: the words for the answers of session_messages.h. */
#include "common/base/duration.h"
#include "common/protocol/session_messages.h"
#include "front_end/render/position_text.h"
#include "front_end/render/wording.h"

static void describe_plain_text(const void *body, GString *text)
{
    g_string_append(text, ((const RkPlainText *)body)->text);
}

static void describe_notice(const void *body, GString *text)
{
    static const char *const sentences[] = {
        [RK_NOTICE_IS_RUNNING] = "Running; `halt` stops it.",
        [RK_NOTICE_HAS_ENDED] = "Has ended.",
        [RK_NOTICE_IS_RELEASED] = "Is released.",
        [RK_NOTICE_IS_LOST] = "Is out of reach.",
        [RK_NOTICE_NOT_ATTACHED] = "Not attached.",
        [RK_NOTICE_NOT_STARTED] = "Did not arrive.",
        [RK_NOTICE_NOT_HALTED] = "Has not stopped yet; it may be held in the kernel.",
        [RK_NOTICE_STILL_RUNNING] = "Did not arrive, and still runs.",
        [RK_NOTICE_THREADS_DISAGREE] =
            "That holds in only some of these threads; `defset $s where` names them.",
        [RK_NOTICE_INTERRUPTED] =
            "Had not answered when you interrupted; the command may still take effect there.",
    };
    const RkNotice *notice = body;
    if (notice->kind == RK_NOTICE_TIMED_OUT) {
        g_autofree char *time = rk_duration_format(notice->timeout_us);
        g_string_append_printf(text, "Did not arrive within %s, and still runs.", time);
    } else {
        g_string_append(text, sentences[notice->kind]);
    }
}

static void describe_blocked_wait(const void *body, GString *text)
{
    const RkBlockedWait *wait = body;
    g_string_append_printf(text, "Waiting in %s", wait->call);
    if (rk_rank_set_is_empty(wait->stopped)) {
        g_string_append(text, ", behind ranks that wait for stopped ones.");
        return;
    }
    g_autofree char *who = rk_rank_set_describe(wait->stopped);
    g_string_append_printf(text, "%s for %s, which %s stopped.", wait->is_guess ? ", perhaps" : "",
                           who, rk_agree(wait->stopped, "is", "are"));
}

static void describe_deadlock(const void *body, GString *text)
{
    g_string_append_printf(text, "Deadlock (proven): %s `why` says more.",
                           ((const RkDeadlock *)body)->summary);
}

static void describe_unreachable_node(const void *body, GString *text)
{
    const RkUnreachableNode *loss = body;
    g_string_append_printf(text, "%s %s.", loss->node,
                           loss->reason ? loss->reason : "has no agent");
}

static void describe_display_value(const void *body, GString *text)
{
    const RkDisplayValue *display = body;
    g_string_append_printf(text, "%u: %s%s %s", display->number, display->expression,
                           display->is_summary ? ":" : " =", display->value);
    if (display->is_summary) {
        g_string_append_printf(text, "  (`values %s` lists all)", display->expression);
    }
}

static void describe_cut_notice(const void *body, GString *text)
{
    const RkCutNotice *notice = body;
    if (notice->kind == RK_CUT_BEYOND_LIMITS) {
        g_string_append(text, "Cut short even so; ask for its parts.");
        return;
    }
    g_string_append_printf(text, "Cut short; `values %s` shows %s%s.",
                           notice->expression ? notice->expression : "EXPRESSION",
                           notice->expression ? "all of it" : "all of a value",
                           notice->kind == RK_CUT_PAST ? " while a rank is stopped there" : "");
}

static void describe_output_forwarded(const void *body, GString *text)
{
    const RkOutputForwarded *output = body;
    if (output->failure) {
        g_string_append_printf(text, "the job's output will end when you quit: %s",
                               output->failure);
    } else {
        g_string_append_printf(text, "The job's further output goes to %s.", output->file);
    }
}

static void describe_comparison_result(const void *body, GString *text)
{
    static const char *const titles[] = {
        [RK_COMPARISON_EQUAL] = "Equal",
        [RK_COMPARISON_INCOMPLETE] = "Incomplete",
        [RK_COMPARISON_DIFFERENT] = "Different",
    };
    const RkComparisonResult *result = body;
    g_string_append_printf(text, "%s: %s.", titles[result->outcome], result->summary);
}

static void describe_comparison_remark(const void *body, GString *text)
{
    const RkComparisonRemark *remark = body;
    if (remark->omitted) {
        g_autofree char *ranks = rk_rank_set_describe(remark->omitted);
        g_string_append_printf(text, "Left out: %s: %s.", ranks, remark->clause);
    } else {
        g_string_append_printf(text, "Note: %s.", remark->clause);
    }
}

const RkWording rk_session_wordings[] = {
    {&rk_plain_text_schema, describe_plain_text},
    {&rk_notice_schema, describe_notice},
    {&rk_blocked_wait_schema, describe_blocked_wait},
    {&rk_deadlock_schema, describe_deadlock},
    {&rk_unreachable_node_schema, describe_unreachable_node},
    {&rk_display_value_schema, describe_display_value},
    {&rk_cut_notice_schema, describe_cut_notice},
    {&rk_output_forwarded_schema, describe_output_forwarded},
    {&rk_comparison_result_schema, describe_comparison_result},
    {&rk_comparison_remark_schema, describe_comparison_remark},
    {NULL},
};
