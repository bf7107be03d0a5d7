#include "faces/web/web.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "faces/web/page.h"
#include "faces/web/web_state.h"
#include "front_end/session/waits.h"

#include <stdio.h>

#define LISTENING_US (20 * G_TIME_SPAN_SECOND)
// A session that has neither a terminal nor a page lasts this long.
#define ORPHAN_US G_TIME_SPAN_HOUR

// A request that has yet to be answered. It owns the question.
typedef struct {
    RkRequest *request;
    const json_t *question;
    RkAsk *ask;
    int64_t since_us;
} Pending;

struct RkWeb {
    RkHttp *http;
    RkWebState web_state;
    GQueue questions; // Wait for the debugger, which may be in the middle of a command.
    GQueue listeners; // Wait for news.
    int64_t version;  // Of the state.
    int64_t seen_epoch, seen_change_us, heard_us;
    const char *busy; // The command that is running, or NULL.
    bool has_address; // It has been printed.
    bool has_interrupted;
};

static const struct {
    const char *path;
    RkAsk *ask;
} asks[] = {
    {"/run", rk_ask_run},       {"/look", rk_ask_look},       {"/completions", rk_ask_completions},
    {"/stacks", rk_ask_stacks}, {"/verdict", rk_ask_verdict}, {"/files", rk_ask_files},
    {"/source", rk_ask_source}, {"/array", rk_ask_array},     {"/variables", rk_ask_variables},
};

static void respond_error(RkRequest *request, const char *message)
{
    rk_http_respond_json(request, json_pack("{s:o}", "error", rk_json_printable(message)));
}

static void take_request(RkRequest *request, const char *path, json_t *body, void *data)
{
    RkWeb *web = data;
    Pending pending = {request, body, .since_us = web->heard_us = g_get_monotonic_time()};
    for (size_t i = 0; i < G_N_ELEMENTS(asks); i++) {
        pending.ask = g_str_equal(path, asks[i].path) ? asks[i].ask : pending.ask;
    }
    if (!body) {
        rk_page_respond(request, path, rk_http_token(web->http));
    } else if (!web->web_state.session) {
        respond_error(request, "the session is over");
    } else if (pending.ask || g_str_equal(path, "/news")) {
        g_queue_push_tail(pending.ask ? &web->questions : &web->listeners,
                          g_memdup2(&pending, sizeof pending));
    } else if (g_str_equal(path, "/notes")) {
        json_object_update(web->web_state.notes, body);
        rk_http_respond_json(request, json_object());
    } else if (g_str_equal(path, "/interrupt")) {
        web->has_interrupted |= web->busy != NULL;
        web->web_state.session->is_interrupted |= web->busy != NULL;
        rk_http_respond_json(request, json_object());
    } else {
        respond_error(request, "there is no such question");
    }
}

static void update_version(RkWeb *web)
{
    int64_t change_us = 0;
    RK_FOREACH (const RkApp, app, web->web_state.session->apps) {
        change_us = MAX(change_us, app->changed_us);
    }
    web->version += change_us != web->seen_change_us || web->web_state.epoch != web->seen_epoch;
    web->seen_change_us = change_us;
    web->seen_epoch = web->web_state.epoch;
}

static void tell_listeners(RkWeb *web, bool is_over)
{
    update_version(web);
    const RkJournal *journal = &web->web_state.journal;
    for (size_t left = web->listeners.length; left > 0; left--) {
        g_autofree Pending *listener = g_queue_pop_head(&web->listeners);
        bool is_stale = rk_message_number(listener->question, "version") != web->version;
        int64_t number = rk_message_number(listener->question, "number");
        if (!is_stale && !is_over && number >= journal->last_number &&
            g_get_monotonic_time() < listener->since_us + LISTENING_US) {
            g_queue_push_tail(&web->listeners, g_steal_pointer(&listener));
            continue;
        }
        rk_http_respond_json(
            listener->request,
            json_pack("{s:I, s:I, s:o*, s:o, s:s*, s:b}", "version", (json_int_t)web->version,
                      "number", (json_int_t)journal->last_number, "state",
                      is_stale ? rk_web_state_describe(&web->web_state) : NULL, "books",
                      rk_journal_since(journal, number), "busy", web->busy, "over", is_over));
    }
}

static void serve(void *data)
{
    RkWeb *web = data;
    rk_http_run(web->http);
    tell_listeners(web, false);
    rk_http_run(web->http);
}

// Until there is a page to look at, a launcher's complaints belong on the terminal. So does the
// output of a released job, which goes on there after the page has gone.
static void show_output(const RkApp *app, const char *text, void *data)
{
    RkWeb *web = data;
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    for (char **line = lines; *line; line++) {
        uint32_t rank;
        const char *words = rk_labeller_read(app->labeller, *line, &rank);
        rk_journal_add(&web->web_state.journal, RK_BOOK_OUTPUT,
                       json_pack("{s:s, s:o*, s:s}", "app", app->name, "ranks",
                                 rank == RK_NO_RANK ? NULL : json_sprintf("%u", rank), "text",
                                 words));
        if (!web->has_address || app->io.is_forwarded) {
            printf("<%s> %s\n", app->name, *line);
        }
    }
    (void)fflush(stdout);
}

RkWeb *rk_web_new(uint32_t port, const RkSessionOptions *options, GError **error)
{
    g_autofree RkWeb *web =
        g_memdup2(&(RkWeb){.version = 1, .heard_us = g_get_monotonic_time()}, sizeof *web);
    if (!(web->http = rk_http_new(port, take_request, web, error))) {
        return NULL;
    }
    RkSessionOptions own = *options;
    own.show_output = show_output;
    own.serve = serve;
    own.served = rk_http_fd(web->http);
    own.data = web;
    own.labels_output = true;
    web->web_state = (RkWebState){rk_session_new(&own), .notes = json_object(),
                                  .files = g_hash_table_new(g_str_hash, g_str_equal)};
    return g_steal_pointer(&web);
}

void rk_web_free(RkWeb *web)
{
    tell_listeners(web, true);
    for (Pending *pending; (pending = g_queue_pop_head(&web->questions)); g_free(pending)) {
        respond_error(pending->request, "the session is over");
    }
    RkSession *session = g_steal_pointer(&web->web_state.session);
    rk_http_free(web->http);
    rk_session_free(session);
    rk_journal_clear(&web->web_state.journal);
    json_decref(web->web_state.notes);
    g_hash_table_unref(web->web_state.files);
    g_free(web);
}

RkSession *rk_web_debugger(const RkWeb *web)
{
    return web->web_state.session;
}

static void print_address(RkWeb *web)
{
    unsigned port = rk_http_port(web->http);
    printf("Open this address, and keep it to yourself, since it can run commands as you:\n\n"
           "    http://127.0.0.1:%u/?token=%s\n\n"
           "From another machine, first run there:\n\n"
           "    ssh -N -L %u:127.0.0.1:%u %s@%s\n\n"
           "Ctrl-C ends the session.\n",
           port, rk_http_token(web->http), port, port, g_get_user_name(), g_get_host_name());
    (void)fflush(stdout);
    web->has_address = web->web_state.session->options.outlives_terminal = true;
}

static void set_busy(RkWeb *web, const char *line)
{
    web->busy = rk_text_intern(line);
    web->version++;
    // The page's interruption is of one command, and is no Ctrl-C on the terminal.
    web->web_state.session->is_interrupted &= !web->has_interrupted;
    web->has_interrupted = false;
}

static void answer(RkWeb *web, const Pending *pending)
{
    g_autoptr(GError) error = NULL;
    bool is_command = pending->ask == rk_ask_run;
    if (is_command) {
        set_busy(web, rk_question_text(pending->question, "line"));
    }
    json_t *body = pending->ask(&web->web_state, pending->question, &error);
    if (is_command) {
        set_busy(web, NULL);
    }
    if (body) {
        rk_http_respond_json(pending->request, body);
    } else {
        respond_error(pending->request, error->message);
    }
}

static void show_events_of(RkWeb *web)
{
    g_autoptr(RkAnswers) news = rk_answers_new();
    web->web_state.epoch += rk_gather_events(web->web_state.session, news);
    web->version += news->items->len > 0;
    rk_web_state_tell(&web->web_state, news);
}

void rk_web_serve(RkWeb *web, const RkAnswers *answers, const GPtrArray *commands)
{
    RkSession *session = web->web_state.session;
    print_address(web);
    rk_web_state_tell(&web->web_state, answers);
    for (size_t i = 0; i < commands->len && !session->is_over; i++) {
        set_busy(web, commands->pdata[i]);
        rk_web_state_run(&web->web_state, NULL, commands->pdata[i]);
        set_busy(web, NULL);
    }
    session->options.is_batch = false;
    while (!session->is_over && !session->is_interrupted) {
        g_autofree Pending *pending = g_queue_pop_head(&web->questions);
        if (pending) {
            answer(web, pending);
        }
        show_events_of(web);
        serve(web);
        rk_session_poll(session, -1, web->questions.length || session->is_over ? 0 : INT64_MAX);
        web->heard_us = session->has_hung_up ? web->heard_us : g_get_monotonic_time();
        session->is_over |= g_get_monotonic_time() > web->heard_us + ORPHAN_US;
    }
}
