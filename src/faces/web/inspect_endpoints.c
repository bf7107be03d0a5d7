/* inspect_endpoints.c: the page's requests for stacks, threads, GPUs and source files. */
#include "faces/web/endpoint.h"
#include "faces/web/sources.h"
#include "faces/web/stacks.h"
#include "faces/web/verdicts.h"
#include "faces/web/web_messages.h"
#include "front_end/session/inspection.h"

// Returns one list of each rank in focus.
static bool serve_list(RkWebState *state, const void *request, void *response, GError **error)
{
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, NULL, error);
    if (!ranks) {
        return false;
    }
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_session_list(state->session, ranks, ((const RkListItems *)request)->topic, answers);
    ((RkWebAnswers *)response)->answers = rk_web_answers_to_json(answers);
    return true;
}

// Returns which GPU thread each rank in focus has selected.
static bool serve_gpu_selection(RkWebState *state, const void *request G_GNUC_UNUSED,
                                void *response, GError **error)
{
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, NULL, error);
    if (!ranks) {
        return false;
    }
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_session_select_gpu_thread(state->session, ranks, &(RkSelectGpuThread){0}, answers);
    ((RkWebAnswers *)response)->answers = rk_web_answers_to_json(answers);
    return true;
}

const RkWebEndpoint rk_web_inspect_endpoints[] = {
    {"stacks", &rk_web_stacks_request_schema, &rk_web_stacks_schema, rk_web_serve_stacks},
    {"verdict", &rk_web_empty_schema, &rk_web_verdicts_schema, rk_web_serve_verdicts},
    {"list", &rk_list_items_schema, &rk_web_answers_schema, serve_list},
    {"gpu", &rk_web_empty_schema, &rk_web_answers_schema, serve_gpu_selection},
    {"files", &rk_web_empty_schema, &rk_web_files_schema, rk_web_serve_files},
    {"source", &rk_web_source_request_schema, &rk_web_source_schema, rk_web_serve_source},
    {NULL},
};
