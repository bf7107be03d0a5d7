#include "node/gdb/inferior.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/gdb/gdb_pool.h"
#include "node/target/proc.h"

#include <signal.h>

static void thread_clear(gpointer thread)
{
    rk_stop_event_free(rk_thread_take_event(thread));
}

RkInferior *rk_inferior_new(RkGdbPool *pool, uint32_t rank, pid_t pid)
{
    g_autofree char *folder = rk_proc_read_link(pid, "cwd");
    RkProcStat stat = {0};
    rk_proc_stat(pid, &stat);
    RkInferior *inferior = g_new(RkInferior, 1);
    *inferior = (RkInferior){rank,
                             pid,
                             .pool = pool,
                             .start_ticks = stat.start_ticks,
                             .was_stopped = stat.state == 'T',
                             .threads = g_array_new(false, true, sizeof(RkGdbThread)),
                             .libraries = g_array_new(false, true, sizeof(RkLibrary)),
                             .rank_process = inferior,
                             .workers = g_ptr_array_new(),
                             .unfollowed = g_ptr_array_new(),
                             .folder = rk_text_intern(folder ? folder : "/"),
                             .ever_loaded = g_ptr_array_new(),
                             .parts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             .user_state = rk_user_state_new(),
                             .held_call = -1,
                             .core_file = -1};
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
    g_ptr_array_unref(inferior->workers);
    g_ptr_array_unref(inferior->unfollowed);
    g_ptr_array_unref(inferior->ever_loaded);
    rk_user_state_free(inferior->user_state);
    rk_close(&inferior->held_call);
    rk_close(&inferior->core_file);
    g_clear_pointer(&inferior->attach, g_ptr_array_unref);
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

void rk_inferior_notify(const RkInferior *inferior, RkRunNoticeKind kind, const char *name)
{
    uint32_t *notices = &inferior->rank_process->notices;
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

RkStopEvent *rk_thread_take_event(RkGdbThread *thread)
{
    g_autoptr(json_t) old_form = g_steal_pointer(&thread->stop);
    if (!old_form) {
        g_clear_pointer(&thread->event, rk_stop_event_free);
    }
    return g_steal_pointer(&thread->event);
}

void rk_thread_set_event(RkGdbThread *thread, RkStopEvent *event)
{
    rk_stop_event_free(rk_thread_take_event(thread));
    thread->event = event;
    thread->stop =
        json_pack("{s:s*, s:s*, s:{s:s*}}", "reason", event->reason, "bkptno",
                  event->breakpoint ? "1" : NULL, "frame", "func", event->frame.signature);
}

RkGdbThread *rk_inferior_find_thread(const RkInferior *inferior, int id)
{
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        if (thread->id == id) {
            return thread;
        }
    }
    return NULL;
}

void rk_inferior_mark(const RkInferior *inferior, int id, bool is_running)
{
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        if (thread->id == id || inferior->backend->traits.is_all_stop) {
            thread->is_running = is_running;
        }
    }
}

bool rk_inferior_has_running_thread(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkGdbThread, thread, inferior->threads) {
        if (thread->is_running) {
            return true;
        }
    }
    return false;
}

RkMiCall *rk_inferior_send(RkInferior *inferior, RkMiBatch *batch, const char *verb,
                           const char *arguments)
{
    RkGdb *gdb = inferior->instance->gdb;
    if (inferior->state == RK_STOPPED) {
        return rk_gdb_send(gdb, batch, inferior, "%s --thread %d --frame %d %s", verb,
                           inferior->thread, inferior->frame, arguments);
    }
    // With --thread-group, gdb 13 puts a function's breakpoint before the prologue in that
    // inferior.
    return inferior->threads->len > 0 && inferior->state < RK_ENDED
               ? rk_gdb_send(gdb, batch, inferior, "%s --thread %d %s", verb,
                             g_array_index(inferior->threads, RkGdbThread, 0).id, arguments)
               : rk_gdb_send(gdb, batch, inferior, "%s --thread-group i%d %s", verb,
                             inferior->number, arguments);
}

RkMiCall *rk_inferior_type(RkInferior *inferior, RkMiBatch *batch, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments), *quoted = rk_mi_quote(command);
    va_end(arguments);
    g_autofree char *both = g_strconcat("console ", quoted, NULL);
    return rk_inferior_send(inferior, batch, "-interpreter-exec", both);
}

json_t *rk_inferior_ask(const RkInferior *inferior, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_gdb_send(inferior->instance->gdb, batch, NULL, "%s", command);
    rk_mi_batch_await(batch);
    return json_incref(call->result);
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

void rk_inferior_answer(const RkInferior *inferior, RkAnswers *answers, bool is_error,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strchomp(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    rk_answers_add_rank(answers, inferior->rank, (RkAnswer){.text = text, .error = is_error});
}
