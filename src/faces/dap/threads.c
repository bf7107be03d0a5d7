/* threads.c: groups of ranks as the editor's threads, and their frames. */
#include "faces/dap/adapter.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/inspect_text.h"
#include "front_end/session/inspection.h"

#include <string.h>

static void thread_free(RkDapThread *thread)
{
    rk_rank_set_free(thread->ranks);
    json_decref(thread->frames);
    g_free(thread);
}

static void add_thread(GPtrArray *threads, RkApp *app, size_t app_index, const RkRankSet *ranks,
                       json_t *frames)
{
    RkDapThread thread = {(int)(app_index * RK_MAX_RANKS + rk_rank_set_next(ranks, 0) + 1), app,
                          rk_rank_set_copy(ranks), frames};
    g_ptr_array_add(threads, g_memdup2(&thread, sizeof thread));
}

static GPtrArray *group_ranks(RkSession *session)
{
    GPtrArray *threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_free);
    for (size_t i = 0; i < session->apps->len; i++) {
        RkApp *app = session->apps->pdata[i];
        g_autoptr(RkRankSet) stopped = rk_app_ranks_in(app, "stopped"),
                             running = rk_app_ranks_in(app, "running");
        g_autoptr(RkAnswers) stacks = rk_answers_new();
        g_autoptr(RkSelection) ranks = rk_selection_new();
        rk_selection_add(ranks, app, stopped);
        rk_session_list(session, ranks, RK_LIST_FRAMES, stacks);
        RK_FOREACH (const RkAnswer, stack, stacks->items) {
            const RkFrameList *list = rk_answer_as(stack, &rk_frame_list_schema);
            json_t *frames = json_array();
            for (size_t j = 0; list && j < rk_list_length(list->frames); j++) {
                const RkPlace *place = list->frames->pdata[j];
                g_autofree char *name = rk_frame_list_label(list, j);
                json_array_append_new(
                    frames, json_pack("{s:s, s:s*, s:i}", "name", name, "file",
                                      place->file && *place->file != '<' ? place->file : NULL,
                                      "line", place->line));
            }
            add_thread(threads, app, i, stack->ranks, frames);
        }
        if (!rk_rank_set_is_empty(running)) {
            add_thread(threads, app, i, running, NULL);
        }
    }
    return threads;
}

static RkDapThread *find_by_id(const GPtrArray *threads, int64_t id)
{
    RK_FOREACH (RkDapThread, thread, threads) {
        if (thread->id == id) {
            return thread;
        }
    }
    return NULL;
}

RkDapThread *rk_dap_find_thread(const RkAdapter *adapter, const json_t *arguments, GError **error)
{
    RkDapThread *thread = find_by_id(adapter->threads, rk_message_number(arguments, "threadId"));
    if (!thread) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "those ranks have ended, or joined others");
    }
    return thread;
}

RkSelection *rk_dap_select(const RkDapThread *thread)
{
    RkSelection *ranks = rk_selection_new();
    rk_selection_add(ranks, thread->app, thread->ranks);
    return ranks;
}

static bool is_about(const RkAnswer *answer, const RkDapThread *thread)
{
    return answer->app == thread->app->name && rk_text_matches(answer->state, "stopped") &&
           rk_rank_set_intersects(answer->ranks, thread->ranks);
}

static const RkAnswer *find_stop(const RkAnswers *news, const RkDapThread *thread)
{
    for (size_t i = 0; news && i < news->items->len; i++) {
        if (is_about(news->items->pdata[i], thread)) {
            return news->items->pdata[i];
        }
    }
    return NULL;
}

static void tell_stop(RkAdapter *adapter, const RkDapThread *thread, const RkAnswer *stop,
                      const char *reason, bool is_first)
{
    static const char *const reasons[][2] = {
        {"Breakpoint*", "breakpoint"},
        {"Watchpoint*", "data breakpoint"},
        {"SIG* Died* Fault* Catchpoint* Uncaught* Called*", "exception"},
        {"Halted* Stopped*", "pause"},
        {"*", "step"}};
    for (size_t i = 0; !reason; i++) {
        reason = rk_text_matches(stop->text, reasons[i][0]) ? reasons[i][1] : NULL;
    }
    g_autofree char *line = g_strndup(stop->text, strcspn(stop->text, "\n"));
    json_t *body = json_pack("{s:s, s:i, s:o, s:b}", "reason", reason, "threadId", thread->id,
                             "text", rk_dap_label(line), "preserveFocusHint", !is_first);
    if (stop->breakpoint) {
        json_object_set_new(body, "hitBreakpointIds", json_pack("[i]", stop->breakpoint));
    }
    rk_wire_emit(&adapter->wire, "stopped", body);
}

static gboolean is_stale(gpointer number G_GNUC_UNUSED, gpointer data, gpointer moved)
{
    const RkPart *part = &g_array_index(((RkDapHandle *)data)->ranks, RkPart, 0);
    const RkDapThread *thread = moved;
    return part->app == thread->app &&
           rk_rank_set_contains(thread->ranks, rk_rank_set_next(part->ranks, 0));
}

void rk_dap_mark_running(RkAdapter *adapter, RkDapThread *thread)
{
    g_hash_table_foreach_remove(adapter->handles, is_stale, thread);
    json_decref(g_steal_pointer(&thread->frames));
}

void rk_dap_update_threads(RkAdapter *adapter, const RkAnswers *news, const char *reason)
{
    g_autoptr(GPtrArray) before = adapter->threads;
    adapter->threads = group_ranks(adapter->session);
    RK_FOREACH (const RkDapThread, old, before) {
        if (!find_by_id(adapter->threads, old->id)) {
            rk_wire_emit(&adapter->wire, "thread",
                         json_pack("{s:s, s:i}", "reason", "exited", "threadId", old->id));
        }
    }
    bool is_first = true;
    RK_FOREACH (RkDapThread, thread, adapter->threads) {
        const RkDapThread *old = find_by_id(before, thread->id);
        const RkAnswer *stop = find_stop(news, thread);
        bool is_regrouped = !old || !rk_rank_set_equal(old->ranks, thread->ranks);
        // An editor asks for the names again only when it hears of a start.
        if (is_regrouped) {
            rk_wire_emit(&adapter->wire, "thread",
                         json_pack("{s:s, s:i}", "reason", "started", "threadId", thread->id));
        }
        if (!thread->frames && old && old->frames) {
            rk_dap_mark_running(adapter, thread);
            rk_wire_emit(
                &adapter->wire, "continued",
                json_pack("{s:i, s:b}", "threadId", thread->id, "allThreadsContinued", false));
        }
        if (!stop && is_regrouped && news) {
            stop = find_stop(thread->app->states, thread);
        }
        if (thread->frames && stop) {
            tell_stop(adapter, thread, stop, reason, is_first);
            is_first = false;
        }
    }
}

json_t *rk_dap_list_threads(RkAdapter *adapter, const json_t *arguments G_GNUC_UNUSED,
                            GError **error G_GNUC_UNUSED)
{
    json_t *list = json_array();
    RK_FOREACH (const RkDapThread, thread, adapter->threads) {
        g_autofree char *who = rk_rank_set_describe(thread->ranks);
        json_array_append_new(
            list, json_pack("{s:i, s:o}", "id", thread->id, "name",
                            json_sprintf(adapter->session->apps->len > 1 ? "%s of $%s" : "%s", who,
                                         thread->app->name)));
    }
    return json_pack("{s:o}", "threads", list);
}

json_t *rk_dap_list_frames(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    const RkDapThread *thread = rk_dap_find_thread(adapter, arguments, error);
    if (!thread) {
        return NULL;
    }
    g_autoptr(RkSelection) ranks = rk_dap_select(thread);
    size_t first = rk_message_number(arguments, "startFrame"),
           count = rk_message_number(arguments, "levels");
    json_t *list = json_array();
    for (size_t i = first; i < json_array_size(thread->frames) && (count == 0 || i - first < count);
         i++) {
        const json_t *frame = json_array_get(thread->frames, i);
        const char *file = rk_message_text(frame, "file"), *name = rk_message_text(frame, "name");
        json_array_append_new(
            list, json_pack("{s:i, s:o, s:o*, s:i, s:i}", "id",
                            rk_dap_add_handle(adapter, ranks, (int)i, NULL), "name",
                            rk_dap_label(name ? name : "?"), "source",
                            file ? json_pack("{s:s, s:o}", "path", file, "name",
                                             rk_dap_label(rk_text_basename(file)))
                                 : NULL,
                            "line",
                            file ? (int)rk_message_number(frame, "line") - adapter->line_offset : 0,
                            "column", file != NULL));
    }
    return json_pack("{s:o, s:i}", "stackFrames", list, "totalFrames",
                     (int)json_array_size(thread->frames));
}
