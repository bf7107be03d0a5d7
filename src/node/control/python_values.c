#include "node/control/python_values.h"

#include "common/base/scoped.h"

#include "common/protocol/command_messages.h"
#include "common/rank_interface/python_hook.h"
#include "node/backend/command_ops.h"
#include "node/backend/value_ops.h"
#include "node/control/post_mortem.h"
#include "node/control/python_answers.h"
#include "node/control/python_breakpoints.h"
#include "node/control/python_frames.h"
#include "node/control/python_link.h"
#include "node/control/python_reading.h"
#include "node/control/run_control.h"

#include <inttypes.h>
#include <string.h>

#define PATIENCE_US (5 * G_TIME_SPAN_SECOND)

// After this long the other threads run too, since one of them may have to take the GIL for a
// moment.
#define ALONE_US (200 * G_TIME_SPAN_MILLISECOND)

bool rk_python_is_held(const RkInferior *inferior)
{
    return inferior->state == RK_STOPPED &&
           rk_python_state(inferior)->held_thread == inferior->thread;
}

static void take_answer(RkInferior *inferior, bool is_awaited, RkAnswers *answers)
{
    g_autoptr(json_t) report = rk_python_read_report(inferior);
    rk_python_take_placements(inferior, report, is_awaited ? answers : inferior->pool->log);
    rk_python_reply_from_report(inferior, report, answers);
}

static void refuse(const RkInferior *inferior, RkPythonProblemKind kind, RkAnswers *answers)
{
    rk_inferior_refuse(inferior, answers, &rk_python_problem_schema, &(RkPythonProblem){kind});
}

// Leaves the request for the selected thread, with values in place of $rank and the like.
static bool send_request(RkInferior *inferior, RkPythonQuestion question)
{
    g_autofree char *own =
        inferior->backend->command->expand_for_python(inferior, question.argument);
    return rk_python_request(inferior, inferior->thread,
                             (RkPythonRequest){rk_python_question_kinds.values[question.kind], own,
                                               MAX(inferior->python_level, 0)});
}

static void resume_others(RkInferior *inferior)
{
    RK_FOREACH_VALUE (RkInferiorThread, thread, inferior->threads) {
        const RkStopEvent *event = thread->event;
        if (!thread->is_running && thread->id != inferior->thread &&
            !(event && rk_stop_event_is_hit(event))) {
            rk_stop_event_free(rk_thread_take_event(thread));
            inferior->backend->run->continue_thread(inferior, thread->id);
        }
    }
}

// Returns whether the wait for @inferior is over: it has answered, or is no longer stopped.
static bool check_for_answer(RkInferior *inferior, bool is_late, RkAnswers *answers)
{
    RkInferiorThread *thread = rk_inferior_find_thread(inferior, inferior->thread);
    if (inferior->state != RK_STOPPED || !thread) {
        return true;
    }
    const RkStopEvent *pending = thread->event;
    if (pending && pending->kind != RK_EVENT_SIGNAL && pending->kind != RK_EVENT_INTERRUPTED) {
        g_autoptr(RkStopEvent) event = rk_thread_take_event(thread);
        if (rk_python_has_report(event)) {
            take_answer(inferior, !rk_python_state(inferior)->is_evaluating, answers);
            return true;
        }
        // As in pdb, breakpoints do not count in what an expression calls.
        inferior->backend->run->continue_thread(inferior, inferior->thread);
    } else if (is_late) {
        resume_others(inferior);
    }
    return false;
}

// The rank counts as running from now on, and stops again when the answer comes.
static void give_up(RkInferior *inferior, RkAnswers *answers)
{
    refuse(inferior, RK_PYTHON_PROBLEM_NO_ANSWER_YET, answers);
    rk_inferior_set_running(inferior);
    rk_python_state(inferior)->held_thread = 0;
}

static void pause_threads(RkInferior *inferior)
{
    g_autoptr(GPtrArray) one = RK_LIST(inferior);
    rk_inferiors_pause(one);
}

void rk_python_ask(const GPtrArray *inferiors, RkPythonQuestion question, RkAnswers *answers)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new(), answered = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (!send_request(inferior, question)) {
            refuse(inferior, RK_PYTHON_PROBLEM_TOO_LONG, answers);
            continue;
        }
        inferior->is_serving_request = true;
        rk_python_state(inferior)->is_evaluating = *question.argument;
        inferior->backend->run->continue_thread(inferior, inferior->thread);
        g_ptr_array_add(waiting, inferior);
    }
    int64_t begun_us = g_get_monotonic_time();
    while (waiting->len > 0) {
        const RkInferior *first = waiting->pdata[0];
        first->backend->run->await_events(first, g_get_monotonic_time() + ALONE_US / 4);
        int64_t waited_us = g_get_monotonic_time() - begun_us;
        for (size_t i = waiting->len; i-- > 0;) {
            RkInferior *inferior = waiting->pdata[i];
            if (check_for_answer(inferior, waited_us > ALONE_US, answers)) {
                g_ptr_array_add(answered, inferior);
                begun_us = g_get_monotonic_time() - MIN(waited_us, ALONE_US);
            } else if (waited_us > PATIENCE_US) {
                give_up(inferior, answers);
            } else {
                continue;
            }
            inferior->is_serving_request = false;
            g_ptr_array_remove_index(waiting, i);
        }
    }
    RK_FOREACH (RkInferior, inferior, answered) {
        if (inferior->state == RK_STOPPED && rk_inferior_has_running_thread(inferior)) {
            pause_threads(inferior);
        }
    }
}

// Has the selected thread, which is in the user's native code, call the hook. If that fails, it
// sets the obstacle in @problem.
static void ask_by_call(RkInferior *inferior, RkPythonQuestion question, bool has_threads,
                        RkPythonProblem *problem, RkAnswers *answers)
{
    if (!send_request(inferior, question)) {
        problem->obstacle = RK_PYTHON_OBSTACLE_TOO_LONG;
        return;
    }
    if (has_threads) {
        resume_others(inferior);
    }
    inferior->is_serving_request = true;
    problem->debugger_error = inferior->backend->value->call_function(inferior, RK_PYTHON_SERVE);
    pause_threads(inferior);
    inferior->is_serving_request = false;
    if (problem->debugger_error) {
        problem->obstacle = RK_PYTHON_OBSTACLE_CALL_FAILED;
        rk_python_request(inferior, 0, (RkPythonRequest){"continue"});
    } else {
        take_answer(inferior, false, answers);
    }
}

static void ask_in_native_code(RkInferior *inferior, RkPythonQuestion question, RkAnswers *answers)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_read_selected(inferior);
    RkPythonProblem problem = {RK_PYTHON_PROBLEM_CANNOT_RUN, rk_python_obstacle(inferior)};
    bool has_helper =
        inferior->rank_process->is_launched || rk_python_state(inferior)->has_reported;
    // A call would resume the thread that has stopped in the hook.
    bool is_other_held = rk_python_state(inferior)->held_thread != 0;
    if (!problem.obstacle && (is_other_held || !(stack.ends_in_users_code && has_helper))) {
        problem.obstacle = RK_PYTHON_OBSTACLE_UNSAFE_PLACE;
    } else if (!problem.obstacle) {
        ask_by_call(inferior, question, stack.has_threads, &problem, answers);
    }
    if (problem.obstacle) {
        rk_python_reply_from_memory(inferior, &stack, question, &problem, answers);
    }
    rk_schema_clear(&rk_python_problem_schema, &problem);
}

// Asks those of @inferiors that have a Python frame selected. Returns the others, which are all of
// them if @expression names something that only the debugger knows.
static GPtrArray *ask_in_python_frames(const GPtrArray *inferiors, RkPythonQuestion question,
                                       const char *expression, RkAnswers *answers)
{
    GPtrArray *others = g_ptr_array_new();
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (!rk_frame_is_python(&inferior->place) ||
            inferior->backend->command->needs_debugger(inferior, expression)) {
            g_ptr_array_add(others, inferior);
        } else if (rk_python_is_held(inferior)) {
            g_ptr_array_add(held, inferior);
        } else {
            ask_in_native_code(inferior, question, answers);
        }
    }
    rk_python_ask(held, question, answers);
    return others;
}

// Serves "$NAME = EXPRESSION", also with an operator before the "=". Returns NULL for other @text.
static GPtrArray *assign_variable(const GPtrArray *inferiors, const char *text, RkAnswers *answers)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^\\s*\\$([A-Za-z_]\\w*)\\s*([-+*/%]?)=(?!=)(.+)", text, 0, 0);
    if (g_strv_length(parts) < 4) {
        return NULL;
    }
    g_autofree char *value = *parts[2]
                                 ? g_strdup_printf("$%s %s (%s)", parts[1], parts[2], parts[3])
                                 : g_strdup(parts[3]),
                    *argument = g_strconcat(parts[1], RK_PYTHON_STEP, value, NULL);
    return ask_in_python_frames(inferiors, (RkPythonQuestion){RK_PYTHON_ASK_KEEP, argument}, value,
                                answers);
}

GPtrArray *rk_python_run_command(const GPtrArray *inferiors, const char *line, RkAnswers *answers)
{
    // gdb can format its own variables, also where no Python can run.
    bool has_names =
        g_regex_match_simple("^printf\\s*\"(\\\\.|[^\"\\\\])*\".*(?<![$\\w])[A-Za-z_]", line, 0, 0);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    GPtrArray *others = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        bool is_asked = inferior->state == RK_STOPPED &&
                        (has_names || *line != 'p' || rk_python_is_held(inferior));
        g_ptr_array_add(is_asked ? asked : others, inferior);
    }
    GPtrArray *native = NULL;
    if (g_str_has_prefix(line, "set ")) {
        native = assign_variable(asked, line + strlen("set "), answers);
    } else if (g_regex_match_simple("^printf[\\s\"]", line, 0, 0)) {
        const char *arguments = line + strlen("printf");
        native = ask_in_python_frames(asked, (RkPythonQuestion){RK_PYTHON_ASK_PRINTF, arguments},
                                      arguments, answers);
    }
    g_ptr_array_extend_and_steal(others, native ? native : g_steal_pointer(&asked));
    return others;
}

GPtrArray *rk_python_serve_variables(const GPtrArray *inferiors, const RkVariableRequest *request,
                                     RkAnswers *answers)
{
    static const RkPythonQuestionKind kinds[] = {
        [RK_VARIABLE_EVALUATE] = RK_PYTHON_ASK_OUTPUT,
        [RK_VARIABLE_PRINT] = RK_PYTHON_ASK_KEEP,
        [RK_VARIABLE_ASSIGN] = RK_PYTHON_ASK_SET,
        [RK_VARIABLE_LIST_LOCALS] = RK_PYTHON_ASK_LOCALS,
        [RK_VARIABLE_LIST_ARGUMENTS] = RK_PYTHON_ASK_ARGS,
        [RK_VARIABLE_TEST] = RK_PYTHON_ASK_OUTPUT,
        [RK_VARIABLE_SHOW_WHOLE] = RK_PYTHON_ASK_WHOLE,
    };
    GPtrArray *others = request->action == RK_VARIABLE_ASSIGN
                            ? assign_variable(inferiors, request->argument, answers)
                            : NULL;
    if (others) {
        return others;
    }
    g_autofree char *argument =
        g_strdup_printf(request->action == RK_VARIABLE_TEST    ? "not (%s)"
                        : request->action == RK_VARIABLE_PRINT ? RK_PYTHON_STEP "%s"
                                                               : "%s",
                        request->argument);
    RkPythonQuestionKind kind =
        request->is_read_only ? RK_PYTHON_ASK_EVALUATE : kinds[request->action];
    return ask_in_python_frames(inferiors, (RkPythonQuestion){kind, argument}, request->argument,
                                answers);
}

// They are read from memory. Only the helper has the frames of a traceback.
static GPtrArray *list_plain_locals(const GPtrArray *inferiors, RkAnswers *answers)
{
    GPtrArray *others = g_ptr_array_new();
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (!rk_frame_is_python(&inferior->place)) {
            g_ptr_array_add(others, inferior);
        } else if (rk_post_mortem_find(inferior, inferior->thread)) {
            g_ptr_array_add(ended, inferior);
        } else {
            g_auto(RkMixedStack) stack = rk_mixed_stack_read_selected(inferior);
            rk_python_reply_from_memory(inferior, &stack,
                                        (RkPythonQuestion){RK_PYTHON_ASK_VARIABLES, ""},
                                        &(RkPythonProblem){RK_PYTHON_PROBLEM_CANNOT_RUN}, answers);
        }
    }
    rk_python_ask(ended, (RkPythonQuestion){RK_PYTHON_ASK_VARIABLES, "plain"}, answers);
    return others;
}

GPtrArray *rk_python_read_values(const GPtrArray *inferiors, const RkValuesRequest *request,
                                 RkAnswers *answers)
{
    static const RkPythonQuestionKind kinds[] = {
        [RK_VALUES_OF_EXPRESSION] = RK_PYTHON_ASK_EVALUATE,
        [RK_VALUES_OF_CHILDREN] = RK_PYTHON_ASK_CHILDREN,
        [RK_VALUES_OF_LOCALS] = RK_PYTHON_ASK_VARIABLES,
    };
    if (request->wanted == RK_VALUES_OF_PLAIN_LOCALS) {
        return list_plain_locals(inferiors, answers);
    }
    g_autoptr(GString) argument = g_string_new(request->expression);
    if (request->wanted == RK_VALUES_OF_CHILDREN) {
        RK_FOREACH (const RkValueStep, step, request->path) {
            g_string_append_printf(argument, RK_PYTHON_STEP "%" PRId64 RK_PYTHON_STEP "%s",
                                   step->first, step->name);
        }
        g_string_append_printf(argument, RK_PYTHON_STEP "%" PRId64, request->first);
    }
    return ask_in_python_frames(inferiors,
                                (RkPythonQuestion){kinds[request->wanted], argument->str},
                                request->expression, answers);
}

GPtrArray *rk_python_read_shapes(const GPtrArray *inferiors, const RkShapeRequest *request,
                                 RkAnswers *answers)
{
    RkPythonQuestionKind kind =
        request->is_read_only ? RK_PYTHON_ASK_WATCHED_SHAPE : RK_PYTHON_ASK_SHAPE;
    return ask_in_python_frames(inferiors, (RkPythonQuestion){kind, request->expression},
                                request->expression, answers);
}
