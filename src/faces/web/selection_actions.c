/* selection_actions.c: the page's clicks that choose ranks, frames and threads, and that assign to
 * a variable there. A request without ranks is for those in focus. */
#include "faces/web/endpoint.h"

#include "common/base/text.h"
#include "front_end/commands/gpu_commands.h"
#include "front_end/commands/set_commands.h"
#include "front_end/session/expressions.h"
#include "front_end/session/inspection.h"
#include "front_end/session/sets.h"

typedef struct {
    json_t *ranks; // NULL for all.
} RkWebFocus;

typedef struct {
    char *name; // With its "$".
} RkWebSetName;

typedef struct {
    char *file;
    uint32_t line;
} RkWebSelectFrame;

typedef struct {
    json_t *ranks;
    uint32_t number;
} RkWebSelectThread;

typedef struct {
    json_t *ranks;
    char *block, *thread; // Either may be NULL.
} RkWebSelectGpuThread;

typedef struct {
    json_t *ranks;
    char *expression, *value;
} RkWebAssign;

// clang-format off
static const RkSchema focus_schema = RK_SCHEMA(WebFocus, RK_SELECTION_FIELD(RkWebFocus, ranks));

static const RkSchema set_name_schema = RK_SCHEMA(WebSetName,
    RK_FIELD(RkWebSetName, name, STRING, true));

static const RkSchema frame_schema = RK_SCHEMA(WebSelectFrame,
    RK_FIELD(RkWebSelectFrame, file, STRING, true),
    RK_FIELD(RkWebSelectFrame, line, U32, true));

static const RkSchema thread_schema = RK_SCHEMA(WebSelectThread,
    RK_SELECTION_FIELD(RkWebSelectThread, ranks),
    RK_FIELD(RkWebSelectThread, number, U32, true));

static const RkSchema gpu_thread_schema = RK_SCHEMA(WebSelectGpuThread,
    RK_SELECTION_FIELD(RkWebSelectGpuThread, ranks),
    RK_FIELD(RkWebSelectGpuThread, block, STRING),
    RK_FIELD(RkWebSelectGpuThread, thread, STRING));

static const RkSchema assign_schema = RK_SCHEMA(WebAssign,
    RK_SELECTION_FIELD(RkWebAssign, ranks),
    RK_FIELD(RkWebAssign, expression, STRING, true),
    RK_FIELD(RkWebAssign, value, STRING, true));
// clang-format on

static bool serve_focus(RkWebState *state, const void *request, void *response, GError **error)
{
    const json_t *chosen = ((const RkWebFocus *)request)->ranks;
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, chosen, error);
    if (!ranks) {
        return false;
    }
    g_autofree char *text = rk_selection_format(ranks, state->session->apps->len > 1, SIZE_MAX);
    RkWebAction action = rk_web_action_begin(state, "focus %s", chosen ? text : "all");
    rk_session_set_focus(state->session, chosen ? ranks : NULL);
    rk_reply_show_focus(&action.reply, state->session);
    return rk_web_action_finish(&action, response);
}

static bool serve_focus_on_set(RkWebState *state, const void *request, void *response,
                               GError **error G_GNUC_UNUSED)
{
    const char *name = ((const RkWebSetName *)request)->name;
    RkWebAction action = rk_web_action_begin(state, "focus %s", name);
    if (rk_session_focus_on(state->session, name, &action.error)) {
        rk_reply_show_focus(&action.reply, state->session);
    }
    return rk_web_action_finish(&action, response);
}

static bool serve_name_focus(RkWebState *state, const void *request, void *response, GError **error)
{
    const char *name = ((const RkWebSetName *)request)->name;
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, NULL, error);
    if (!ranks) {
        return false;
    }
    g_autofree char *text = rk_selection_format(ranks, true, SIZE_MAX);
    RkWebAction action = rk_web_action_begin(state, "defset %s %s", name, text);
    if (rk_session_check_set_name(state->session, name, &action.error)) {
        rk_session_define_set(state->session, name, ranks);
        rk_reply_show_set(&action.reply, name, ranks);
    }
    return rk_web_action_finish(&action, response);
}

static bool serve_frame(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkWebSelectFrame *frame = request;
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, NULL, error);
    if (!ranks) {
        return false;
    }
    g_autofree char *place = g_strdup_printf("%s:%u", rk_text_basename(frame->file), frame->line);
    RkWebAction action = rk_web_action_begin(state, "frame %s", place);
    rk_session_select_frame(state->session, ranks,
                            &(RkSelectFrame){RK_FRAME_AT_PLACE, .place = place},
                            action.reply.answers);
    return rk_web_action_finish(&action, response);
}

static bool serve_thread(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkWebSelectThread *thread = request;
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, thread->ranks, error);
    if (!ranks) {
        return false;
    }
    RkWebAction action = rk_web_action_begin(state, "thread %u", thread->number);
    rk_session_select_thread(state->session, ranks, thread->number, action.reply.answers);
    return rk_web_action_finish(&action, response);
}

static bool serve_gpu_thread(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkWebSelectGpuThread *wanted = request;
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, wanted->ranks, error);
    if (!ranks) {
        return false;
    }
    g_autofree char *block =
                        wanted->block ? g_strconcat(" block ", wanted->block, NULL) : g_strdup(""),
                    *thread = wanted->thread ? g_strconcat(" thread ", wanted->thread, NULL)
                                             : g_strdup("");
    RkWebAction action = rk_web_action_begin(state, "gpu%s%s", block, thread);
    if (rk_check_gpu_index(wanted->block, &action.error) &&
        rk_check_gpu_index(wanted->thread, &action.error)) {
        rk_session_select_gpu_thread(state->session, ranks,
                                     &(RkSelectGpuThread){wanted->block, wanted->thread},
                                     action.reply.answers);
    }
    return rk_web_action_finish(&action, response);
}

static bool serve_assign(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkWebAssign *change = request;
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, change->ranks, error);
    if (!ranks) {
        return false;
    }
    RkWebAction action =
        rk_web_action_begin(state, "set var %s = %s", change->expression, change->value);
    rk_assign(state->session, ranks, change->expression, change->value, action.reply.answers);
    return rk_web_action_finish(&action, response);
}

const RkWebEndpoint rk_web_selection_actions[] = {
    RK_WEB_ACTION("focus", &focus_schema, serve_focus),
    RK_WEB_ACTION("focus_on_set", &set_name_schema, serve_focus_on_set),
    RK_WEB_ACTION("name_focus", &set_name_schema, serve_name_focus),
    RK_WEB_ACTION("select_frame", &frame_schema, serve_frame),
    RK_WEB_ACTION("select_thread", &thread_schema, serve_thread),
    RK_WEB_ACTION("select_gpu_thread", &gpu_thread_schema, serve_gpu_thread),
    RK_WEB_ACTION("assign", &assign_schema, serve_assign),
    {NULL},
};
