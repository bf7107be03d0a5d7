#include "faces/web/session_log.h"

enum {
    MAX_ENTRIES = 20000, // In one channel.
};

typedef struct {
    int64_t number;
    bool is_command; // The text is a command line that has been run.
    uint32_t run;    // Of output or a trace: which launch of its application it is from.
} RkLogEntry;

const RkSchema rk_log_entry_schema =
    RK_SCHEMA(LogEntry, RK_FIELD(RkLogEntry, number, I64, true),
              RK_FIELD(RkLogEntry, is_command, BOOL), RK_FIELD(RkLogEntry, run, U32));

static void entry_free(gpointer entry)
{
    json_decref(entry);
}

void rk_session_log_clear(RkSessionLog *log)
{
    for (size_t i = 0; i < RK_N_LOG_CHANNELS; i++) {
        g_queue_clear_full(&log->channels[i], entry_free);
    }
}

static int64_t number_of(const GList *link)
{
    return json_integer_value(json_object_get(link->data, "number"));
}

// Takes @entry, and adds to it @own and a number.
static void add_entry(RkSessionLog *log, RkLogChannel channel, json_t *entry, RkLogEntry own)
{
    GQueue *entries = &log->channels[channel];
    own.number = ++log->last_number;
    json_object_update_new(entry, rk_fields_to_json(rk_log_entry_schema.fields, &own));
    g_queue_push_tail(entries, entry);
    if (entries->length > MAX_ENTRIES) {
        log->last_dropped[channel] = number_of(entries->head);
        entry_free(g_queue_pop_head(entries));
    }
}

static json_t *text_to_json(const char *text, RkWebAnswer answer)
{
    g_autofree char *printable = rk_web_printable(text);
    answer.text = printable;
    return rk_fields_to_json(rk_web_answer_schema.fields, &answer);
}

void rk_session_log_add(RkSessionLog *log, const RkAnswerLine *line)
{
    add_entry(log, RK_LOG_PROMPT, rk_web_answer_to_json(line), (RkLogEntry){0});
}

// Hits are logged some time after they were made. If the ranks have not left their start, the hit
// is from the run before.
void rk_session_log_add_trace(RkSessionLog *log, const RkApp *app, const RkAnswerLine *line)
{
    add_entry(log, RK_LOG_TRACE, rk_web_answer_to_json(line),
              (RkLogEntry){.run = MAX(app->n_runs - !app->has_moved, 1)});
}

void rk_session_log_add_text(RkSessionLog *log, const char *text)
{
    add_entry(log, RK_LOG_PROMPT, text_to_json(text, (RkWebAnswer){0}), (RkLogEntry){0});
}

void rk_session_log_add_output(RkSessionLog *log, const RkApp *app, uint32_t rank, const char *text)
{
    g_autoptr(RkRankSet) ranks = rank == RK_NO_RANK ? NULL : rk_rank_set_new_single(rank);
    add_entry(log, RK_LOG_OUTPUT,
              text_to_json(text, (RkWebAnswer){.app = app->name, .ranks = ranks}),
              (RkLogEntry){.run = app->n_runs});
}

void rk_session_log_add_command(RkSessionLog *log, const char *line)
{
    add_entry(log, RK_LOG_PROMPT, text_to_json(line, (RkWebAnswer){0}),
              (RkLogEntry){.is_command = true});
}

json_t *rk_session_log_since(const RkSessionLog *log, RkLogChannel channel, int64_t number)
{
    const GList *first = NULL;
    for (const GList *link = log->channels[channel].tail; link && number_of(link) > number;
         link = link->prev) {
        first = link;
    }
    json_t *entries = json_array();
    if (log->last_dropped[channel] > number) {
        json_t *gap = text_to_json(
            "Earlier lines are no longer kept. `set logging on` writes all lines to a file.",
            (RkWebAnswer){0});
        json_object_set_new(gap, "number", json_integer(log->last_dropped[channel]));
        json_array_append_new(entries, gap);
    }
    for (const GList *link = first; link; link = link->next) {
        json_array_append(entries, link->data);
    }
    return entries;
}
