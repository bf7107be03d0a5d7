/* session_text.c: the words for the answers of session_messages.h. */
#include "common/base/duration.h"
#include "common/protocol/session_messages.h"
#include "front_end/render/wording.h"
#include "front_end/verdict/positions.h"

static void describe_remark(const void *body, GString *text)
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
}

const RkWording rk_session_wordings[] = {
    {&rk_plain_text_schema, describe_remark},
    {&rk_notice_schema, describe_notice},
    {&rk_blocked_wait_schema, describe_blocked_wait},
    {&rk_deadlock_schema, describe_deadlock},
    {&rk_unreachable_node_schema, describe_unreachable_node},
    {&rk_display_value_schema, describe_display_value},
    {NULL},
};
