#include "front_end/commands/logging.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/requests.h"
#include "front_end/session/transcript.h"
#include "node/gdb/rank_file.h"

#define ON "on 1 yes enable"
#define OFF "off 0 no disable"

static bool switch_logging(const RkInvocation *call, bool is_on, GError **error)
{
    RkTranscript *transcript = call->session->transcript;
    g_autofree char *path = rk_rank_file_resolve(transcript->name, call->session->folder);
    if (!is_on) {
        rk_transcript_close(transcript);
    } else if (!transcript->file &&
               !(transcript->file = fopen(path, transcript->overwrites ? "we" : "ae"))) {
        return rk_fail_errno(error, "cannot write the log %s", path);
    }
    return true;
}

static void show_settings(const RkInvocation *call)
{
    const RkTranscript *transcript = call->session->transcript;
    rk_session_say(call->reply->answers, NULL, false,
                   "Logging is %s. The file is %s; overwrite is %s, and redirect %s.",
                   transcript->file ? "on" : "off", transcript->name,
                   transcript->overwrites ? "on" : "off", transcript->redirects ? "on" : "off");
}

bool rk_logging_configure(const RkInvocation *call, const char *arguments, GError **error)
{
    RkTranscript *transcript = call->session->transcript;
    const char *value;
    g_autofree char *word = rk_take_word(arguments, &value);
    bool is_on = !*value || rk_text_matches(value, ON);
    bool is_switch = is_on || rk_text_matches(value, OFF);
    transcript->is_configuring = true;
    if (!*word) {
        show_settings(call);
    } else if (*value && (g_str_has_prefix("file", word) || g_str_equal(word, "on"))) {
        g_free(transcript->name);
        transcript->name = g_strdup(value);
        return *word == 'f' || switch_logging(call, true, error);
    } else if (rk_text_matches(word, "on off")) {
        return switch_logging(call, g_str_equal(word, "on"), error);
    } else if (is_switch && g_str_has_prefix("enabled", word)) {
        return switch_logging(call, is_on, error);
    } else if (is_switch && g_str_has_prefix("overwrite", word)) {
        transcript->overwrites = is_on;
    } else if (is_switch && g_str_has_prefix("redirect", word)) {
        transcript->redirects = is_on;
    } else if (!is_switch || !g_str_has_prefix("debugredirect", word)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "write: set logging file FILE, or set logging enabled | overwrite | "
                       "redirect with on or off");
    }
    return true;
}

void rk_logging_add_reply(RkSession *session, RkReply *reply)
{
    RkTranscript *transcript = session->transcript;
    if (!transcript->file || transcript->is_configuring) {
        return;
    }
    g_autoptr(RkAnswers) seen = rk_answers_new();
    // A log that takes the place of the screen has room for all values.
    bool is_summed_up = reply->summary && !transcript->redirects;
    if (is_summed_up) {
        rk_session_say(seen, NULL, false, "%s", reply->summary);
    }
    RK_FOREACH (const RkAnswer, answer, reply->answers->items) {
        if (!is_summed_up || rk_reply_shows(reply, answer, true)) {
            rk_answers_add(seen, answer);
        }
    }
    if (!rk_transcript_write(session, seen, reply->is_report)) {
        rk_transcript_close(transcript);
        rk_session_say(reply->answers, NULL, true, "the log %s cannot be written, and is off now",
                       transcript->name);
    } else if (transcript->redirects) {
        g_autoptr(RkAnswers) all = reply->answers;
        reply->answers = rk_answers_new();
        g_clear_pointer(&reply->summary, g_free);
        // The page and an editor follow the ranks by the answers that have a state.
        RK_FOREACH (const RkAnswer, answer, all->items) {
            if (answer->error || rk_answer_has_state(answer, RK_IS_ANY)) {
                rk_answers_add(reply->answers, answer);
            }
        }
    }
}

bool rk_logging_set_tracing(const RkInvocation *call, const char *value, GError **error)
{
    if (*value && !rk_text_matches(value, ON " " OFF)) {
        return rk_fail(error, RK_ERROR_USAGE, "write: set trace-commands on, or off");
    }
    call->session->transcript->has_commands = !rk_text_matches(value, OFF);
    return true;
}
