#include "node/gdb/inferior.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/smart_step.h"
#include "node/target/proc.h"

#include <signal.h>

static void thread_clear(gpointer thread)
{
    json_decref(((RkGdbThread *)thread)->stop);
}

RkInferior *rk_inferior_new(RkGdbPool *pool, uint32_t rank, pid_t pid, GArray *breakpoints)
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
                             .breakpoints = breakpoints,
                             .placements = g_array_new(false, true, sizeof(RkCorrectedLocation)),
                             .head = inferior,
                             .workers = g_ptr_array_new(),
                             .unfollowed = g_ptr_array_new(),
                             .folder = rk_text_intern(folder ? folder : "/"),
                             .ever_loaded = g_ptr_array_new(),
                             .told = g_hash_table_new(NULL, NULL),
                             .user_state = rk_user_state_new(),
                             .held_call = -1,
                             .core_file = -1};
    g_array_set_clear_func(inferior->threads, thread_clear);
    g_ptr_array_add(pool->inferiors, inferior);
    return inferior;
}

void rk_inferior_free(RkInferior *inferior)
{
    g_array_unref(inferior->threads);
    g_array_unref(inferior->libraries);
    g_array_unref(inferior->breakpoints);
    g_array_unref(inferior->placements);
    g_ptr_array_unref(inferior->workers);
    g_ptr_array_unref(inferior->unfollowed);
    g_ptr_array_unref(inferior->ever_loaded);
    g_hash_table_unref(inferior->told);
    rk_user_state_free(inferior->user_state);
    rk_close(&inferior->held_call);
    rk_close(&inferior->core_file);
    g_clear_pointer(&inferior->depth, g_ptr_array_unref);
    g_clear_pointer(&inferior->attach, g_ptr_array_unref);
    g_clear_pointer(&inferior->walk, rk_smart_step_free);
    g_free(inferior->news);
    g_free(inferior);
}

void rk_inferior_catch(RkInferior *inferior, bool *is_caught, const char *event)
{
    if (!*is_caught) {
        rk_inferior_type(inferior, NULL, "catch %s", event);
    }
    *is_caught = true;
}

void rk_inferior_tell_once(const RkInferior *inferior, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_add(inferior->head->told, (gpointer)rk_text_intern(text))) {
        rk_inferior_answer(inferior, inferior->pool->log, false, "%s", text);
    }
}

bool rk_inferior_kill(const RkInferior *inferior, int number)
{
    return inferior->start_ticks && rk_proc_start_ticks(inferior->pid) == inferior->start_ticks &&
           kill(inferior->pid, number) == 0;
}

void rk_inferior_change(RkInferior *inferior, RkRunState state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(inferior->news);
    inferior->news = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    inferior->state = state;
    if (state >= RK_ENDED) {
        rk_close(&inferior->held_call);
    }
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
        if (thread->id == id || inferior->instance->vendor) {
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
