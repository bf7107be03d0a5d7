#include "faces/cli/console.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/commands/hit_commands.h"
#include "front_end/commands/script.h"
#include "front_end/render/answer_lines.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/requests.h"
#include "front_end/session/waits.h"

#include <string.h>

#define STRONG "\033[1m"
#define ALERT "\033[1;31m"
#define FAINT "\033[2m"
#define PLAIN "\033[0m"

enum {
    MAX_SHOWN = 12,
    MAX_INDENT = 24,
};

static void make_room(const RkConsole *console)
{
    if (console->make_room) {
        console->make_room(console->data);
    }
}

static const char *paint(const RkConsole *console, const char *style)
{
    return console->render.colour ? style : "";
}

// The lines after the first begin with @indent spaces.
static void print_lines(FILE *stream, const char *text, int indent)
{
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    for (char **line = lines; *line; line++) {
        fprintf(stream, "%*s%s\n", line == lines ? 0 : indent, "", *line);
    }
    fputs(*lines ? "" : "\n", stream);
}

// Only numbers and expressions that have been compiled are in @text, so it is printable.
static void print_batch(FILE *stream, const char *prefix, const char *text)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (const char *end; *text; text = *end ? end + 1 : end) {
        end = strchrnul(text, '\n');
        g_string_append_len(g_string_append(all, prefix), text, end - text);
        g_string_append_c(all, '\n');
    }
    (void)fwrite(all->str, 1, all->len, stream);
}

static void print_answer(const RkConsole *console, FILE *stream, const RkAnswerLine *line,
                         bool is_whole)
{
    const RkAnswer *answer = line->answer;
    g_autofree char *ranks =
        rk_rank_set_format_short(line->ranks, is_whole ? SIZE_MAX : RK_MAX_LINE_RANK_CHARS);
    g_autofree char *prefix =
        *ranks
            ? g_strdup_printf("%s[%s] ", console->session->apps->len > 1 ? answer->app : "", ranks)
            : g_strdup(answer->error ? "rankle: " : "");
    g_autofree char *painted = g_strconcat(paint(console, answer->error ? ALERT : STRONG), prefix,
                                           paint(console, PLAIN), NULL);
    if (answer->schema == &rk_trace_batch_schema) {
        print_batch(stream, painted, line->text);
    } else {
        (void)fputs(painted, stream);
        print_lines(stream, line->text, (int)MIN(strlen(prefix), MAX_INDENT));
    }
}

static void print_reply(const RkConsole *console, FILE *stream, const RkReply *reply)
{
    size_t n_shown = 0, n_left = 0;
    bool has_cut_ranks = false;
    if (reply->summary) {
        print_lines(stream, reply->summary, 0);
    }
    g_autoptr(GPtrArray) lines = rk_answer_lines_new_packed(reply->answers);
    RK_FOREACH (const RkAnswerLine, line, lines) {
        if (reply->is_rendered) {
            fprintf(stream, "%s\n", line->text);
        } else if (reply->is_report) {
            print_lines(stream, line->text, 0);
        } else if (rk_reply_shows(reply, line->answer, n_shown < MAX_SHOWN)) {
            n_shown += !line->answer->error && !rk_answer_is_trace(line->answer);
            has_cut_ranks |= !reply->is_whole && rk_answer_ranks_are_cut(line->ranks);
            print_answer(console, stream, line, reply->is_whole);
        } else {
            n_left++;
        }
    }
    if (n_left > 0) {
        fprintf(stream, "%s(%zu %s; `values` lists all)%s\n", paint(console, FAINT), n_left,
                reply->summary ? "different values" : "more", paint(console, PLAIN));
    } else if (has_cut_ranks) {
        fprintf(stream, "%s" RK_RANKS_ARE_CUT "%s\n", paint(console, FAINT), paint(console, PLAIN));
        rk_session_keep_answers(console->session, reply->answers);
    }
    (void)fflush(stream);
}

static json_t *answers_to_json(const RkConsole *console, const RkAnswers *answers)
{
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(answers);
    json_t *list = json_array();
    RK_FOREACH (const RkAnswerLine, line, lines) {
        json_array_append_new(list, rk_answer_line_to_json(line, console->session->apps->len > 1));
    }
    return list;
}

static void print_json(const RkConsole *console, const char *line, const RkReply *reply,
                       const RkAnswers *events)
{
    g_autofree char *command = g_utf8_make_valid(line, -1);
    g_autoptr(json_t) object =
        json_pack("{s:s, s:o, s:s*, s:o*}", "command", command, "results",
                  answers_to_json(console, reply->answers), "summary", reply->summary, "events",
                  events->items->len ? answers_to_json(console, events) : NULL);
    if (reply->is_nested) {
        json_object_set_new(object, "nested", json_true());
    }
    json_dumpf(object, stdout, JSON_ENSURE_ASCII);
    puts("");
    (void)fflush(stdout);
}

void rk_console_show(RkConsole *console, const RkAnswers *answers)
{
    if (answers->items->len > 0) {
        make_room(console);
        print_reply(console, console->is_json ? stderr : stdout,
                    &(RkReply){(RkAnswers *)answers, .is_whole = answers->items->len > MAX_SHOWN});
        rk_offline_add_reply(console->offline, NULL, &(RkReply){(RkAnswers *)answers});
    }
}

void rk_console_show_traces(const RkAnswers *traces, void *console)
{
    rk_console_show(console, traces);
}

void rk_console_note_events(const RkApp *app, const RkAnswers *log, void *console)
{
    rk_offline_note_events(((RkConsole *)console)->offline, app, log);
}

void rk_console_note_stacks(const RkApp *app, const RkReport *report, void *console)
{
    rk_offline_note_stacks(((RkConsole *)console)->offline, app, report);
}

static void begin_line(const char *line, void *console)
{
    rk_offline_add_command(((RkConsole *)console)->offline, line);
}

static void show_reply(const char *line, const RkReply *reply, void *data)
{
    RkConsole *console = data;
    g_autoptr(RkAnswers) events = rk_answers_new();
    rk_take_events(console->session, events);
    if (console->is_json) {
        print_json(console, line, reply, events);
        rk_offline_add_reply(console->offline, line, reply);
        rk_offline_add_reply(console->offline, NULL, &(RkReply){events});
    } else {
        make_room(console);
        print_reply(console, stdout, reply);
        rk_offline_add_reply(console->offline, line, reply);
        rk_console_show(console, events);
    }
    console->has_failed |= reply->has_failed;
    if (reply->is_nested) {
        return;
    }
    char *repeated = reply->repeats ? g_strdup(line) : NULL;
    g_free(console->repeated);
    console->repeated = repeated;
}

static RkScriptRunner make_runner(RkConsole *console)
{
    return (RkScriptRunner){console->session, console->is_batch, .begin = begin_line,
                            .show = show_reply, .data = console};
}

void rk_console_run(RkConsole *console, const char *line)
{
    RkScriptRunner runner = make_runner(console);
    rk_script_runner_run(&runner, NULL, line);
}

void rk_console_finish(RkConsole *console)
{
    RkScriptRunner runner = make_runner(console);
    rk_script_runner_finish(&runner);
}

int64_t rk_console_serve_hits(RkConsole *console)
{
    RkScriptRunner runner = make_runner(console);
    rk_hit_commands_run(&runner);
    return rk_due_hits_limit_wait(console->session, RK_NO_DEADLINE);
}

void rk_console_show_output(const RkApp *app, const char *text, void *data)
{
    const RkConsole *console = data;
    rk_offline_add_output(console->offline, app, text);
    if (console->is_json && !isatty(STDERR_FILENO)) {
        (void)fputs(text, stderr);
        return;
    }
    make_room(console);
    FILE *stream = console->is_json ? stderr : stdout;
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    for (char **line = lines; *line; line++) {
        fprintf(stream, "%s<%s>%s %s\n", paint(console, FAINT), app->name, paint(console, PLAIN),
                *line);
    }
    (void)fflush(stream);
}
