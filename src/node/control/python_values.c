#include "node/control/python_values.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/python_hook.h"
#include "node/control/python_breakpoints.h"
#include "node/control/python_frames.h"
#include "node/control/python_link.h"
#include "node/control/run_control.h"

#include <string.h>

#define PATIENCE_US (5 * G_TIME_SPAN_SECOND)

// Then the other threads run too, since one of them may have to take the GIL for a moment.
#define ALONE_US (200 * G_TIME_SPAN_MILLISECOND)

static const struct {
    const char *command, *question;
} questions[] = {
    {"output ", "output"},     {"set var ", "set"},   {"set variable ", "set"},
    {"info locals", "locals"}, {"info args", "args"},
};

bool rk_python_is_held(const RkInferior *inferior)
{
    return inferior->state == RK_STOPPED && inferior->python.held_thread == inferior->thread;
}

static void take_answer(RkInferior *inferior, bool is_awaited, RkAnswers *answers)
{
    g_autoptr(json_t) report = rk_python_read_report(inferior);
    const json_t *value = rk_python_find_record(report, "value"),
                 *error = rk_python_find_record(report, "error");
    rk_python_take_placements(inferior, report, is_awaited ? answers : inferior->pool->log);
    if (error || *rk_python_field(value, 1)) {
        rk_inferior_answer(inferior, answers, error != NULL, "%s",
                           rk_python_field(error ? error : value, 1));
    }
}

static void resume_others(RkInferior *inferior)
{
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        if (!thread->is_running && thread->id != inferior->thread &&
            !rk_mi_text(thread->stop, "bkptno")) {
            json_decref(g_steal_pointer(&thread->stop));
            rk_run_control_carry_on(inferior, thread->id);
        }
    }
}

// Returns whether it has nothing more to wait for.
static bool look_for_answer(RkInferior *inferior, bool is_late, RkAnswers *answers)
{
    RkGdbThread *thread = rk_inferior_find_thread(inferior, inferior->thread);
    if (inferior->state != RK_STOPPED || !thread) {
        return true;
    }
    if (thread->stop && !rk_text_matches(rk_mi_text(thread->stop, "reason"), "signal-received")) {
        g_autoptr(json_t) event = g_steal_pointer(&thread->stop);
        if (rk_python_is_reporting(event)) {
            take_answer(inferior, !inferior->python.is_evaluating, answers);
            return true;
        }
        // As in pdb, breakpoints do not count in what an expression calls.
        rk_run_control_carry_on(inferior, inferior->thread);
    } else if (is_late) {
        resume_others(inferior);
    }
    return false;
}

// It becomes a running rank, which stops again when the answer comes.
static void give_up(RkInferior *inferior, RkAnswers *answers)
{
    rk_inferior_answer(inferior, answers, true, "No answer yet; the rank runs until it has one.");
    rk_inferior_change(inferior, RK_RUNNING, "Running");
    inferior->needs_resuming = true;
    inferior->python.held_thread = 0;
}

void rk_python_ask(const GPtrArray *inferiors, const char *question, const char *argument,
                   RkAnswers *answers)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new(), answered = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        RkPythonRequest request = {question, argument, MAX(inferior->python.level, 0)};
        if (!rk_python_request(inferior, inferior->thread, request)) {
            rk_inferior_answer(inferior, answers, true, "That is too long for its Python's hook.");
            continue;
        }
        inferior->python.is_serving = true;
        inferior->python.is_evaluating = *argument;
        rk_run_control_carry_on(inferior, inferior->thread);
        g_ptr_array_add(waiting, inferior);
    }
    int64_t begun_us = g_get_monotonic_time();
    while (waiting->len > 0) {
        rk_gdb_pool_pump(((RkInferior *)waiting->pdata[0])->pool,
                         g_get_monotonic_time() + ALONE_US / 4);
        int64_t waited_us = g_get_monotonic_time() - begun_us;
        for (size_t i = waiting->len; i-- > 0;) {
            RkInferior *inferior = waiting->pdata[i];
            if (look_for_answer(inferior, waited_us > ALONE_US, answers)) {
                g_ptr_array_add(answered, inferior);
                begun_us = g_get_monotonic_time() - MIN(waited_us, ALONE_US);
            } else if (waited_us > PATIENCE_US) {
                give_up(inferior, answers);
            } else {
                continue;
            }
            inferior->python.is_serving = false;
            g_ptr_array_remove_index(waiting, i);
        }
    }
    RK_FOREACH (RkInferior, inferior, answered) {
        if (inferior->state == RK_STOPPED && rk_inferior_has_running_thread(inferior)) {
            rk_run_control_pause(inferior->pool, &(GPtrArray){(gpointer *)&inferior, 1});
        }
    }
}

// Returns why it has no answer, to follow "since"; or NULL.
static const char *ask_by_call(RkInferior *inferior, RkPythonRequest request, bool has_threads,
                               RkAnswers *answers)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    if (!rk_python_request(inferior, inferior->thread, request)) {
        return "that is too long";
    }
    if (has_threads) {
        resume_others(inferior);
    }
    inferior->python.is_serving = true;
    const RkMiCall *call =
        rk_gdb_send(inferior->instance->gdb, batch, NULL,
                    "-data-evaluate-expression --language c --thread %d --frame 0 "
                    "\"((void (*)(void))" RK_PYTHON_SERVE ")()\"",
                    inferior->thread);
    rk_mi_batch_await(batch);
    rk_run_control_pause(inferior->pool, &(GPtrArray){(gpointer *)&inferior, 1});
    inferior->python.is_serving = false;
    if (call->error) {
        rk_python_request(inferior, 0, (RkPythonRequest){"continue"});
    } else {
        take_answer(inferior, false, answers);
    }
    return call->error ? rk_text_intern_printf("gdb cannot call functions here (%s)", call->error)
                       : NULL;
}

// Without running anything, only variables with simple values can be told.
static void read_from_memory(RkInferior *inferior, const char *locals, const char *obstacle,
                             RkPythonRequest request, RkAnswers *answers)
{
    g_autofree char *prefix = g_strconcat(request.argument, "=", NULL);
    g_auto(GStrv) lines = g_strsplit(locals ? locals : "", "\n", -1);
    g_autoptr(GString) all = g_string_new(NULL);
    for (char **line = lines; *line && strchr(*line, '='); line++) {
        const char *value = strchr(*line, '=') + 1;
        if (g_str_equal(request.verb, "output") && g_str_has_prefix(*line, prefix)) {
            rk_inferior_answer(inferior, answers, false, "%s", value);
            return;
        }
        g_string_append_printf(all, "%.*s = %s\n", (int)(value - 1 - *line), *line, value);
    }
    rk_inferior_answer(inferior, answers, *request.argument,
                       "%sOnly variables that hold numbers and strings can be read here, since %s.",
                       *request.argument ? "" : all->str, obstacle);
}

static void ask_in_native_code(RkInferior *inferior, RkPythonRequest request, RkAnswers *answers)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_read(inferior, NULL);
    const RkMixedFrame *frame = rk_mixed_stack_find_selected(&stack, inferior);
    const char *obstacle = rk_python_find_obstacle(inferior);
    if (!obstacle) {
        obstacle = stack.ends_in_users_code
                       ? ask_by_call(inferior, request, stack.has_threads, answers)
                       : "Python cannot safely run where this rank stands; `next` takes it to a "
                         "line where it can";
    }
    if (obstacle) {
        read_from_memory(inferior, frame ? frame->frame.locals : NULL, obstacle, request, answers);
    }
}

GPtrArray *rk_python_run_command(const GPtrArray *inferiors, const char *command,
                                 RkAnswers *answers)
{
    RkPythonRequest request = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        if (g_str_has_prefix(command, questions[i].command)) {
            request =
                (RkPythonRequest){questions[i].question, command + strlen(questions[i].command)};
        }
    }
    GPtrArray *others = g_ptr_array_new();
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        request.level = inferior->python.level;
        if (!request.verb || !rk_frame_is_python(&inferior->place)) {
            g_ptr_array_add(others, inferior);
        } else if (rk_python_is_held(inferior)) {
            g_ptr_array_add(held, inferior);
        } else {
            ask_in_native_code(inferior, request, answers);
        }
    }
    rk_python_ask(held, request.verb, request.argument, answers);
    return others;
}
