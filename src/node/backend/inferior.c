#include "node/backend/inferior.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/pool.h"
#include "node/target/proc.h"

#include <signal.h>

static void thread_clear(gpointer thread)
{
    rk_stop_event_free(rk_thread_take_event(thread));
}

RkInferior *rk_inferior_new(RkPool *pool, uint32_t rank, pid_t pid)
{
    g_autofree char *folder = rk_proc_read_link(pid, "cwd");
    RkProcStat stat = {0};
    rk_proc_stat(pid, &stat);
    RkInferior *inferior = g_new(RkInferior, 1);
    *inferior = (RkInferior){rank,
                             pid,
                             .pool = pool,
                             .start_ticks = stat.start_ticks,
                             .shown_pid = pid,
                             .was_stopped = stat.state == 'T',
                             .threads = g_array_new(false, true, sizeof(RkInferiorThread)),
                             .libraries = g_array_new(false, true, sizeof(RkLibrary)),
                             .rank_process = inferior,
                             .folder = rk_text_intern(folder ? folder : "/"),
                             .parts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             .user_state = rk_user_state_new(),
                             .held_call = -1};
    g_array_set_clear_func(inferior->threads, thread_clear);
    g_ptr_array_add(pool->inferiors, inferior);
    return inferior;
}

static void clear_part(gpointer key, gpointer state, gpointer data G_GNUC_UNUSED)
{
    const RkInferiorPart *part = key;
    if (part->clear) {
        part->clear(state);
    }
}

void rk_inferior_free(RkInferior *inferior)
{
    g_hash_table_foreach(inferior->parts, clear_part, NULL);
    g_hash_table_unref(inferior->parts);
    g_array_unref(inferior->threads);
    g_array_unref(inferior->libraries);
    rk_user_state_free(inferior->user_state);
    rk_close(&inferior->held_call);
    rk_schema_free(&rk_state_change_schema, inferior->change);
    g_free(inferior);
}

void *rk_inferior_part(const RkInferior *inferior, const RkInferiorPart *part)
{
    void *state = g_hash_table_lookup(inferior->parts, part);
    if (!state) {
        g_hash_table_insert(inferior->parts, (gpointer)part, state = g_malloc0(part->size));
    }
    return state;
}

void rk_inferior_abandon(RkInferior *inferior)
{
    g_autoptr(GList) parts = g_hash_table_get_keys(inferior->parts);
    for (const GList *link = parts; link; link = link->next) {
        const RkInferiorPart *part = link->data;
        if (part->abandon) {
            part->abandon(inferior);
        }
    }
}

static void history_clear(void *history)
{
    g_ptr_array_unref(*(GPtrArray **)history);
}

GPtrArray *rk_inferior_library_history(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(GPtrArray *), history_clear};
    GPtrArray **history = rk_inferior_part(inferior, &part);
    *history = *history ? *history : g_ptr_array_new();
    return *history;
}

void rk_inferior_notify(const RkInferior *inferior, RkRunNoticeKind kind, const char *name)
{
    static const RkInferiorPart logged_kinds = {sizeof(uint32_t)};
    uint32_t *notices = rk_inferior_part(inferior->rank_process, &logged_kinds);
    if (!(*notices & 1U << kind)) {
        *notices |= 1U << kind;
        rk_inferior_reply(inferior, inferior->pool->log, &rk_run_notice_schema,
                          &(RkRunNotice){kind, rk_text_intern(name)});
    }
}

bool rk_inferior_kill(const RkInferior *inferior, int number)
{
    return inferior->start_ticks && rk_proc_start_ticks(inferior->pid) == inferior->start_ticks &&
           kill(inferior->pid, number) == 0;
}

static void change_state(RkInferior *inferior, RkStateChange change)
{
    rk_schema_free(&rk_state_change_schema, inferior->change);
    inferior->change = rk_schema_copy(&rk_state_change_schema, &change);
    inferior->state = change.state;
    if (change.state >= RK_ENDED) {
        rk_close(&inferior->held_call);
    }
}

void rk_inferior_set_state_unreported(RkInferior *inferior, RkRunState state)
{
    if (inferior->state < RK_ENDED) {
        inferior->state = state;
    }
}

void rk_inferior_set_running(RkInferior *inferior)
{
    change_state(inferior, (RkStateChange){RK_RUNNING});
}

void rk_inferior_set_stopped(RkInferior *inferior, const RkStop *stop)
{
    change_state(inferior, (RkStateChange){RK_STOPPED, .stop = (RkStop *)stop});
}

void rk_inferior_set_released(RkInferior *inferior)
{
    change_state(inferior, (RkStateChange){RK_RELEASED});
}

void rk_inferior_set_ended(RkInferior *inferior, const RkEnd *end)
{
    RkRunState state = end->reason >= RK_END_OBSTACLE ? RK_LOST : RK_ENDED;
    change_state(inferior, (RkStateChange){state, .end = (RkEnd *)end});
}

RkStopEvent *rk_thread_take_event(RkInferiorThread *thread)
{
    return g_steal_pointer(&thread->event);
}

void rk_thread_set_event(RkInferiorThread *thread, RkStopEvent *event)
{
    rk_stop_event_free(rk_thread_take_event(thread));
    thread->event = event;
    thread->stopped_at = event && event->frame.address ? event->frame : thread->stopped_at;
}

RkInferiorThread *rk_inferior_find_thread(const RkInferior *inferior, int id)
{
    RK_FOREACH_VALUE (RkInferiorThread, thread, inferior->threads) {
        if (thread->id == id) {
            return thread;
        }
    }
    return NULL;
}

int rk_inferior_find_numbered_thread(const RkInferior *inferior, uint32_t number)
{
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        if (thread->number == number) {
            return thread->id;
        }
    }
    return 0;
}

void rk_inferior_mark(const RkInferior *inferior, int id, bool is_running)
{
    RK_FOREACH_VALUE (RkInferiorThread, thread, inferior->threads) {
        if (thread->id == id || inferior->backend->traits.is_all_stop) {
            thread->is_running = is_running;
        }
    }
}

bool rk_inferior_has_running_thread(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        if (thread->is_running) {
            return true;
        }
    }
    return false;
}

void rk_inferior_reply(const RkInferior *inferior, RkAnswers *answers, const RkSchema *schema,
                       const void *body)
{
    rk_answers_add_rank(answers, inferior->rank,
                        (RkAnswer){.schema = schema, .body = (void *)body});
}

void rk_inferior_refuse(const RkInferior *inferior, RkAnswers *answers, const RkSchema *schema,
                        const void *body)
{
    rk_answers_add_rank(answers, inferior->rank,
                        (RkAnswer){.error = true, .schema = schema, .body = (void *)body});
}
