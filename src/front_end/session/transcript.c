#include "front_end/session/transcript.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/gdb/rank_file.h"

#include <stdio.h>
#include <string.h>

#define ON "on 1 yes enable"
#define OFF "off 0 no disable"

struct RkTranscript {
    char *name;
    FILE *file; // NULL while logging is off.
    bool overwrites, redirects;
    bool is_in_command;
    bool is_configuring; // That command is `set logging`, whose answer is not logged.
};

RkTranscript *rk_transcript_new(void)
{
    return g_memdup2(&(RkTranscript){g_strdup("gdb.txt")}, sizeof(RkTranscript));
}

static void close_file(RkTranscript *transcript)
{
    if (transcript->file) {
        (void)fclose(g_steal_pointer(&transcript->file));
    }
}

void rk_transcript_free(RkTranscript *transcript)
{
    close_file(transcript);
    g_free(transcript->name);
    g_free(transcript);
}

char *rk_transcript_format(const RkSession *session, const RkAnswers *answers, bool is_report)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GRegex) colour = g_regex_new("\033\\[[\\d;]*m", G_REGEX_RAW, 0, NULL);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        g_autofree char *ranks = is_report ? g_strdup("") : rk_rank_set_format(answer->ranks),
                        *plain = g_regex_replace_literal(colour, answer->text, -1, 0, "", 0, NULL);
        g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
        for (char **line = lines; *line; line++) {
            if (*ranks) {
                g_string_append_printf(text, "%s[%s] ", session->apps->len > 1 ? answer->app : "",
                                       ranks);
            }
            g_string_append_printf(text, "%s\n", *line);
        }
    }
    return g_string_free(text, false);
}

static bool switch_logging(const RkInvocation *call, bool is_on, GError **error)
{
    RkTranscript *transcript = call->session->transcript;
    g_autofree char *path = rk_rank_file_resolve(transcript->name, call->session->folder);
    if (!is_on) {
        close_file(transcript);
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

bool rk_transcript_configure(const RkInvocation *call, const char *arguments, GError **error)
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

static bool write_answers(const RkSession *session, const RkAnswers *answers, bool is_report)
{
    g_autofree char *text = rk_transcript_format(session, answers, is_report);
    FILE *file = session->transcript->file;
    return fputs(text, file) >= 0 && fflush(file) == 0;
}

void rk_transcript_begin_command(RkTranscript *transcript)
{
    transcript->is_in_command = true;
    transcript->is_configuring = false;
}

void rk_transcript_end_command(RkSession *session, RkReply *reply)
{
    RkTranscript *transcript = session->transcript;
    transcript->is_in_command = false;
    if (!transcript->file || transcript->is_configuring) {
        return;
    }
    if (!write_answers(session, reply->answers, reply->is_report)) {
        close_file(transcript);
        rk_session_say(reply->answers, NULL, true, "the log %s cannot be written, and is off now",
                       transcript->name);
    } else if (transcript->redirects) {
        g_autoptr(RkAnswers) all = reply->answers;
        reply->answers = rk_answers_new();
        g_clear_pointer(&reply->summary, g_free);
        // The page and an editor follow the ranks by the answers that have a state.
        RK_FOREACH (const RkAnswer, answer, all->items) {
            if (answer->error || answer->state) {
                rk_answers_add(reply->answers, answer);
            }
        }
    }
}

void rk_transcript_add_news(RkSession *session, const RkAnswers *answers)
{
    if (session->transcript->file && !session->transcript->is_in_command) {
        write_answers(session, answers, false);
    }
}
