/* sessions.c: the prompt's command language, and the requests of an editor and of the page.
 *
 * The job has ended. Stand-ins keep an input from starting a program, attaching to a process or
 * touching another file than SCRATCH_FILE. */
#include "fuzz.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/protocol/debug_messages.h"
#include "faces/dap/server.h"
#include "faces/web/endpoints.h"
#include "faces/web/web_state.h"
#include "front_end/commands/command_file.h"
#include "front_end/commands/completion.h"
#include "front_end/commands/script.h"
#include "front_end/replay/replay_plan.h"
#include "front_end/session/session.h"
#include "front_end/session/transcript.h"
#include "node/gdb/rank_file.h"
#include "node/launchers/child.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

#define SCRATCH_FILE "scratch"

FUZZ_STAND_IN(rk_app_launch);
FUZZ_STAND_IN(rk_app_attach);
FUZZ_STAND_IN(rk_replay_plan_make);
FUZZ_STAND_IN(rk_child_start);
FUZZ_STAND_IN(rk_rank_file_resolve);
FUZZ_STAND_IN(rk_session_new);
__typeof__(rk_session_new) real_session_new __asm__("__real_rk_session_new");

static bool refuse(GError **error)
{
    return rk_fail(error, RK_ERROR_USAGE, "the fuzzer starts nothing");
}

bool stand_in_rk_app_launch(RkApp *app G_GNUC_UNUSED, const RkWatchOptions *options G_GNUC_UNUSED,
                            bool labels_output G_GNUC_UNUSED, GError **error)
{
    return refuse(error);
}

uint32_t stand_in_rk_app_attach(RkApp *app G_GNUC_UNUSED, RkStacksRequest *request G_GNUC_UNUSED,
                                const RkJobLocation *where G_GNUC_UNUSED,
                                const RkWatchOptions *options G_GNUC_UNUSED, GError **error)
{
    return refuse(error);
}

bool stand_in_rk_replay_plan_make(const RkReplayOptions *options G_GNUC_UNUSED,
                                  RkReplayPlan *plan G_GNUC_UNUSED, GError **error)
{
    return refuse(error);
}

RkChild *stand_in_rk_child_start(char **argv G_GNUC_UNUSED, const char *input G_GNUC_UNUSED,
                                 GError **error)
{
    refuse(error);
    return NULL;
}

char *stand_in_rk_rank_file_resolve(const char *name G_GNUC_UNUSED,
                                    const char *folder G_GNUC_UNUSED)
{
    return g_canonicalize_filename(SCRATCH_FILE, NULL);
}

// It has the application $a, of 8 ranks.
RkSession *stand_in_rk_session_new(const RkSessionOptions *options)
{
    (void)unlink(SCRATCH_FILE);
    RkSession *session = real_session_new(options);
    // A session blocks these, and libFuzzer could then not be ended.
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    RkApp *app = rk_app_new("a");
    g_autoptr(RkRankSet) ranks = rk_rank_set_parse("0-7", app->size = 8, NULL);
    g_ptr_array_add(session->apps, app);
    app->session = session;
    rk_answers_add(app->states,
                   &(RkAnswer){ranks, app->name, .schema = &rk_state_change_schema,
                               .body = &(RkStateChange){RK_ENDED, .end = &(RkEnd){0}}});
    return session;
}

static void show(const char *line G_GNUC_UNUSED, const RkReply *reply, void *session)
{
    if (!reply->is_report) {
        g_free(rk_transcript_format(session, reply->answers, false));
    }
}

// The input is a command file. `source` reads what `save` or `set logging` has written.
void fuzz_commands(const char *bytes, size_t size)
{
    fuzz_save(bytes, size);
    g_auto(GStrv) lines = rk_command_file_read(FUZZ_FILE, NULL);
    g_autoptr(RkSession) session = rk_session_new(&(RkSessionOptions){0});
    RkScriptRunner runner = {session, .show = show, .data = session};
    for (char **line = lines; line && *line && !session->is_over; line++) {
        rk_script_runner_run(&runner, NULL, *line);
        if (!line[1]) {
            g_ptr_array_unref(rk_session_complete(session, *line));
        }
    }
    rk_script_runner_finish(&runner);
}

// A line that begins with a brace is given its header. Any other goes as it is.
void fuzz_editor(const char *text, size_t size G_GNUC_UNUSED)
{
    g_autoptr(GString) stream = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (**line == '{') {
            g_string_append_printf(stream, "Content-Length: %zu\r\n\r\n%s", strlen(*line), *line);
        } else {
            g_string_append_printf(stream, "%s\n", *line);
        }
    }
    fuzz_save(stream->str, stream->len);
    rk_autofd int fd = open(FUZZ_FILE, O_RDONLY);
    g_assert_no_errno(dup2(fd, STDIN_FILENO));
    rk_dap_serve(NULL);
}

// Each line is a path, a space and the body. libmicrohttpd has read the rest of the request.
void fuzz_page(const char *text, size_t size G_GNUC_UNUSED)
{
    g_autoptr(RkSession) session = rk_session_new(&(RkSessionOptions){0});
    RkWebState state;
    rk_web_state_init(&state, session);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && !session->is_over; line++) {
        g_autofree char *path = g_strndup(*line, strcspn(*line, " "));
        const RkWebEndpoint *endpoint = rk_web_endpoint_find(path);
        g_autoptr(json_t) body = json_loads(*line + strlen(path), 0, NULL);
        // The long poll would wait.
        state.is_closing = g_str_equal(path, "/updates");
        if (endpoint && json_is_object(body)) {
            g_autoptr(GError) error = NULL;
            g_autoptr(json_t) response = rk_web_endpoint_call(endpoint, &state, body, &error);
            g_assert_true(response || error);
        }
    }
    rk_web_state_clear(&state);
}
