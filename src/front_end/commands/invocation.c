#include "front_end/commands/invocation.h"

#include "common/protocol/answer_facts.h"
#include "common/protocol/breakpoint_messages.h"

#include <string.h>

char *rk_take_word(const char *text, const char **rest)
{
    size_t length = strcspn(text, " \t");
    *rest = text + length + strspn(text + length, " \t");
    return g_strndup(text, length);
}

void rk_reply_clear(RkReply *reply)
{
    g_clear_pointer(&reply->answers, rk_answers_free);
    g_free(reply->summary);
    g_strfreev(reply->script);
    g_clear_pointer(&reply->calls, g_ptr_array_unref);
    g_clear_pointer(&reply->holding, g_array_unref);
}

bool rk_reply_shows(const RkReply *reply, const RkAnswer *answer, bool has_room)
{
    return reply->is_whole || answer->error || rk_answer_is_trace(answer) ||
           answer->schema == &rk_cut_notice_schema || (!reply->summary && has_room);
}
