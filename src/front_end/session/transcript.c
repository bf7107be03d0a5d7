#include "front_end/session/transcript.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/answer_lines.h"

RkTranscript *rk_transcript_new(void)
{
    return g_memdup2(&(RkTranscript){g_strdup("gdb.txt")}, sizeof(RkTranscript));
}

void rk_transcript_close(RkTranscript *transcript)
{
    if (transcript->file) {
        (void)fclose(g_steal_pointer(&transcript->file));
    }
}

void rk_transcript_free(RkTranscript *transcript)
{
    rk_transcript_close(transcript);
    g_free(transcript->name);
    g_free(transcript);
}

char *rk_transcript_format(const RkSession *session, const RkAnswers *answers, bool is_report)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GRegex) colour = g_regex_new("\033\\[[\\d;]*m", G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) all = rk_answer_lines_new(answers);
    RK_FOREACH (const RkAnswerLine, shown, all) {
        g_autofree char *ranks = is_report ? g_strdup("") : rk_rank_set_format(shown->ranks),
                        *plain = g_regex_replace_literal(colour, shown->text, -1, 0, "", 0, NULL);
        g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
        for (char **line = lines; *line; line++) {
            if (*ranks) {
                g_string_append_printf(text, "%s[%s] ",
                                       session->apps->len > 1 ? shown->answer->app : "", ranks);
            }
            g_string_append_printf(text, "%s\n", *line);
        }
    }
    return g_string_free(text, false);
}

bool rk_transcript_write(const RkSession *session, const RkAnswers *answers, bool is_report)
{
    g_autofree char *text = rk_transcript_format(session, answers, is_report);
    FILE *file = session->transcript->file;
    return fputs(text, file) >= 0 && fflush(file) == 0;
}

void rk_transcript_add_events(RkSession *session, const RkAnswers *events)
{
    if (session->transcript->file && !session->transcript->is_in_command) {
        rk_transcript_write(session, events, false);
    }
}

void rk_transcript_add_command(RkSession *session, const char *line)
{
    if (session->transcript->file && session->transcript->has_commands) {
        (void)fprintf(session->transcript->file, "+%s\n", line);
    }
}

void rk_transcript_add_output(RkSession *session, const RkApp *app, const char *text)
{
    FILE *file = session->transcript->file;
    if (!file) {
        return;
    }
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    for (char **line = lines; *line; line++) {
        (void)fprintf(file, "<%s> %s\n", app->name, *line);
    }
    (void)fflush(file);
}
