/* session_endpoints.c: the page's requests for updates, and its prompt. */
#include "faces/web/endpoint.h"

#include "faces/web/session_summary.h"
#include "front_end/commands/completion.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/script_state.h"

// A request for updates is answered after this time even if there are none.
#define LONG_POLL_US (20 * G_TIME_SPAN_SECOND)

// What the page has already.
typedef struct {
    int64_t version; // Of the state.
    int64_t number;  // Of the log's last entry.
} RkUpdateRequest;

typedef struct {
    int64_t version, number;
    RkSessionSummary *state; // NULL if the page has this version.
    json_t *prompt, *output, *trace;
    char *busy; // The command line that is running.
    bool over;
} RkUpdate;

typedef struct {
    json_t *changes;
} RkNotesRequest;

typedef struct {
    char *line;
    char *ranks; // NULL for the focus.
    bool
        is_apart; // It is not from the prompt, and so no line of a block that is being typed there.
} RkLineRequest;

typedef struct {
    char **words;
} RkCompletions;

static const RkSchema update_request_schema =
    RK_SCHEMA(UpdateRequest, RK_FIELD(RkUpdateRequest, version, I64, true),
              RK_FIELD(RkUpdateRequest, number, I64, true));
static const RkSchema update_schema =
    RK_SCHEMA(Update, RK_FIELD(RkUpdate, version, I64, true), RK_FIELD(RkUpdate, number, I64, true),
              RK_FIELD(RkUpdate, state, POINTER, .schema = &rk_session_summary_schema),
              RK_ENTRIES_FIELD(RkUpdate, prompt), RK_ENTRIES_FIELD(RkUpdate, output),
              RK_ENTRIES_FIELD(RkUpdate, trace), RK_FIELD(RkUpdate, busy, STRING),
              RK_FIELD(RkUpdate, over, BOOL));
static const RkSchema notes_request_schema =
    RK_SCHEMA(NotesRequest, RK_FIELD(RkNotesRequest, changes, JSON, true, .typescript = "object"));
static const RkSchema line_request_schema =
    RK_SCHEMA(LineRequest, RK_FIELD(RkLineRequest, line, STRING, true),
              RK_FIELD(RkLineRequest, ranks, STRING), RK_FIELD(RkLineRequest, is_apart, BOOL));
static const RkSchema completions_schema =
    RK_SCHEMA(Completions, RK_FIELD(RkCompletions, words, STRINGS, true));

static bool serve_updates(RkWebState *state, const void *request, void *response,
                          GError **error G_GNUC_UNUSED)
{
    const RkUpdateRequest *known = request;
    const RkSessionLog *log = &state->log;
    int64_t deadline_us = g_get_monotonic_time() + LONG_POLL_US;
    while (known->version == state->version && known->number >= log->last_number &&
           !state->is_closing && rk_condition_wait(&state->changed, deadline_us)) {
    }
    *(RkUpdate *)response =
        (RkUpdate){state->version,
                   log->last_number,
                   known->version != state->version ? rk_session_summary_new(state) : NULL,
                   rk_session_log_since(log, RK_LOG_PROMPT, known->number),
                   rk_session_log_since(log, RK_LOG_OUTPUT, known->number),
                   rk_session_log_since(log, RK_LOG_TRACE, known->number),
                   g_strdup(state->command),
                   state->is_closing};
    return true;
}

static bool serve_notes(RkWebState *state, const void *request, void *response G_GNUC_UNUSED,
                        GError **error G_GNUC_UNUSED)
{
    json_object_update(state->notes, ((const RkNotesRequest *)request)->changes);
    return true;
}

static bool serve_interrupt(RkWebState *state, const void *request G_GNUC_UNUSED,
                            void *response G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    if (state->command) {
        rk_session_interrupt(state->session);
    }
    return true;
}

static bool serve_run(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkLineRequest *command = request;
    g_autoptr(RkSelection) ranks = rk_web_select_ranks(state, command->ranks, error);
    if (!ranks) {
        return false;
    }
    int64_t command_number = state->log.last_number + 1;
    GPtrArray *typed =
        command->is_apart ? rk_script_state_take_block(state->session->script) : NULL;
    rk_web_prompt_run(state, command->ranks ? ranks : NULL, command->line, false);
    if (typed) {
        rk_script_state_restore_block(state->session->script, typed);
    }
    *(RkCommandResult *)response = rk_web_prompt_result(state, command_number);
    return true;
}

static bool serve_completions(RkWebState *state, const void *request, void *response,
                              GError **error G_GNUC_UNUSED)
{
    GPtrArray *words = rk_session_complete(state->session, ((const RkLineRequest *)request)->line);
    g_ptr_array_add(words, NULL);
    ((RkCompletions *)response)->words = (char **)g_ptr_array_free(words, false);
    return true;
}

const RkWebEndpoint rk_web_session_endpoints[] = {
    {"updates", &update_request_schema, &update_schema, serve_updates, .is_immediate = true},
    {"notes", &notes_request_schema, &rk_web_empty_schema, serve_notes, .is_immediate = true},
    {"interrupt", &rk_web_empty_schema, &rk_web_empty_schema, serve_interrupt,
     .is_immediate = true},
    {"run", &line_request_schema, &rk_command_result_schema, serve_run},
    {"completions", &line_request_schema, &completions_schema, serve_completions},
    {NULL},
};
