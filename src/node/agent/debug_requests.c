#include "node/agent/debug_requests.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/control/breakpoints.h"
#include "node/control/line_calls.h"
#include "node/control/python_values.h"
#include "node/control/run_control.h"
#include "node/control/workers.h"
#include "node/gdb/bytes.h"
#include "node/gdb/convenience.h"
#include "node/gdb/frames.h"
#include "node/gdb/gpu.h"
#include "node/gdb/inspect.h"
#include "node/gdb/libraries.h"
#include "node/gdb/threads.h"
#include "node/gdb/user_command.h"
#include "node/gdb/value_layout.h"

#include <string.h>

typedef struct {
    RkDebugState *debug_state;
    RkGdbPool *pool;
    const GPtrArray *inferiors;
    json_t *request;
    const char *text, *argument;
    int number;
    RkAnswers *answers;
} Order;

static void run_in_gdb(const Order *order, const GPtrArray *inferiors, const char *line,
                       const RkCommandContext *context)
{
    g_autoptr(GPtrArray) outcomes = rk_outcomes_new(inferiors);
    rk_user_command_run(outcomes, line, context, 0);
    rk_outcomes_answer(outcomes, order->answers);
}

// Returns the inferiors for which the command is gdb's.
static GPtrArray *run_in_python(const Order *order)
{
    if (rk_convenience_is_used(order->text)) {
        return g_ptr_array_copy((GPtrArray *)order->inferiors, NULL, NULL);
    }
    if (!strchr(order->text, '$')) {
        return rk_python_run_command(order->inferiors, order->text, order->answers);
    }
    GPtrArray *native = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, order->inferiors) {
        g_autofree char *text = rk_convenience_expand_rank(order->text, inferior->rank);
        g_ptr_array_extend_and_steal(
            native,
            rk_python_run_command(&(GPtrArray){(gpointer *)&inferior, 1}, text, order->answers));
    }
    return native;
}

static void run_command(const Order *order)
{
    g_autoptr(GPtrArray) native = run_in_python(order);
    run_in_gdb(order, native, order->text, &(RkCommandContext){0});
}

static void print_value(const Order *order)
{
    g_autofree char *output = g_strconcat("output ", order->text, NULL),
                    *print = g_strconcat("print ", order->text, NULL);
    Order for_python = *order;
    for_python.text = output;
    g_autoptr(GPtrArray) native = run_in_python(&for_python);
    RK_FOREACH (RkInferior, inferior, order->inferiors) {
        if (rk_frame_is_python(&inferior->place) && !g_ptr_array_find(native, inferior, NULL)) {
            rk_history_add(inferior, NULL);
        }
    }
    run_in_gdb(order, native, print, &(RkCommandContext){.hides_numbers = true});
}

static void pass_through(const Order *order)
{
    g_autoptr(GPtrArray) others = rk_gpu_run_command(order->inferiors, order->text, order->answers);
    g_autofree char *folder = rk_json_to_path(json_object_get(order->request, "folder"));
    run_in_gdb(
        order, others, order->text,
        &(RkCommandContext){.needs_stack = true,
                            .is_for_all = json_is_true(json_object_get(order->request, "all")),
                            .folder = folder,
                            .file_mark = rk_message_text(order->request, "mark")});
}

static void resume(const Order *order)
{
    if (!strchr(order->argument, '$')) {
        rk_run_control_resume(order->inferiors, order->text, order->argument, order->answers);
        return;
    }
    RK_FOREACH (RkInferior, inferior, order->inferiors) {
        g_autofree char *argument = rk_convenience_rewrite(inferior, order->argument, NULL);
        rk_run_control_resume(&(GPtrArray){(gpointer *)&inferior, 1}, order->text, argument,
                              order->answers);
    }
}

static void halt(const Order *order)
{
    RK_FOREACH (RkInferior, inferior, order->inferiors) {
        rk_run_control_halt(inferior, "Halted");
    }
}

static void release(const Order *order)
{
    rk_run_control_release(order->pool, order->inferiors, order->answers);
}

// A job that has been released as a whole outlives the session.
static void disown(const Order *order)
{
    order->debug_state->is_launch = false;
}

static void send_signal(const Order *order)
{
    RK_FOREACH (RkInferior, inferior, order->inferiors) {
        RK_FOREACH (const RkInferior, worker, inferior->workers) {
            rk_inferior_kill(worker, order->number == SIGKILL ? SIGKILL : 0);
        }
        // When many end at once, gdb does not tell of all.
        if (rk_inferior_kill(inferior, order->number) && order->number == SIGKILL) {
            rk_inferior_change(inferior, RK_ENDED, "Killed");
        }
    }
}

static void select_frame(const Order *order)
{
    rk_places_move(order->pool, order->inferiors, order->number, false, order->answers);
}

static void move_up(const Order *order)
{
    rk_places_move(order->pool, order->inferiors, order->number, true, order->answers);
}

static void select_function(const Order *order)
{
    rk_places_move_to(order->inferiors, order->text, order->answers);
}

static void list_frames(const Order *order)
{
    rk_places_list(order->inferiors, order->answers);
}

static void select_depth(const Order *order)
{
    rk_places_move_to_depth(order->pool, order->inferiors, order->number);
}

static void select_thread(const Order *order)
{
    rk_run_control_pause(order->pool, order->inferiors);
    rk_threads_select(order->pool, order->inferiors, order->number, order->answers);
}

static void list_threads(const Order *order)
{
    rk_run_control_pause(order->pool, order->inferiors);
    rk_threads_list(order->inferiors, order->answers);
}

static void list_source(const Order *order)
{
    rk_inspect_list(order->inferiors, order->number, order->answers);
}

static void list_sources(const Order *order)
{
    rk_libraries_list_sources(order->inferiors, order->answers);
}

static void list_calls(const Order *order)
{
    rk_calls_list(order->inferiors, order->answers);
}

static void select_gpu_thread(const Order *order)
{
    rk_gpu_select(order->inferiors, order->text, order->argument, order->answers);
}

static void list_gpu(const Order *order)
{
    rk_gpu_list(order->inferiors, order->text, order->answers);
}

static void describe_value(const Order *order)
{
    RK_FOREACH (RkInferior, inferior, order->inferiors) {
        g_autoptr(GError) error = NULL;
        g_autofree char *expression = rk_convenience_rewrite(inferior, order->text, NULL);
        g_autoptr(RkShape) shape = rk_shape_read(inferior, expression, &error);
        g_autofree char *text = shape ? rk_shape_encode(shape) : NULL;
        rk_inferior_answer(inferior, order->answers, !shape, "%s", shape ? text : error->message);
    }
}

static void read_memory(const Order *order)
{
    RK_FOREACH (RkInferior, inferior, order->inferiors) {
        g_autoptr(GError) error = NULL;
        g_autofree guchar *bytes = g_malloc(order->number);
        bool ok =
            rk_inferior_read(inferior, *order->argument ? order->argument : NULL,
                             g_ascii_strtoull(order->text, NULL, 10), bytes, order->number, &error);
        g_autofree char *text = ok ? g_base64_encode(bytes, order->number) : NULL;
        rk_inferior_answer(inferior, order->answers, !ok, "%s", ok ? text : error->message);
    }
}

static void add_breakpoint(const Order *order)
{
    rk_breakpoint_add(order->pool, order->inferiors, order->request, order->answers);
    RK_FOREACH (const RkInferior, inferior, order->inferiors) {
        rk_workers_find_new(inferior->head);
    }
}

static void change_breakpoint(const Order *order)
{
    rk_breakpoint_change(order->pool, order->inferiors, order->number, order->text, order->argument,
                         order->answers);
}

static void count_hits(const Order *order)
{
    rk_breakpoint_count(order->inferiors, order->number, order->answers);
}

static void list_functions(const Order *order)
{
    rk_breakpoint_list_functions(order->inferiors, order->text, order->answers);
}

static void count_ignored(const Order *order)
{
    RK_FOREACH (const RkInferior, inferior, order->inferiors) {
        const RkBreakpointUse *use = rk_breakpoint_find(inferior, order->number);
        if (use && use->n_to_ignore > 0) {
            rk_inferior_answer(inferior, order->answers, false, "%u", use->n_to_ignore);
        }
    }
}

static const struct {
    const char *name;
    void (*run)(const Order *order);
    bool needs_stop;
    bool is_for_heads; // Not for the worker that may speak for a rank.
} operations[] = {
    {"command", run_command, true},
    {"print", print_value, true},
    {"passthrough", pass_through},
    {"resume", resume, true},
    {"halt", halt},
    {"release", release, .is_for_heads = true},
    {"disown", disown},
    {"kill", send_signal, .is_for_heads = true},
    {"frame", select_frame, true},
    {"up", move_up, true},
    {"function", select_function, true},
    {"stack", list_frames, true},
    {"depth", select_depth, true},
    {"thread", select_thread, true},
    {"threads", list_threads, true},
    {"list", list_source, true},
    {"sources", list_sources},
    {"calls", list_calls, true},
    {"gpu", select_gpu_thread, true},
    {"gpu-list", list_gpu, true},
    {"shape", describe_value, true},
    {"read", read_memory, true},
    {"break", add_breakpoint},
    {"watch", add_breakpoint, true},
    {"change", change_breakpoint},
    {"count", count_hits},
    {"functions", list_functions},
    {"ignored", count_ignored},
};

// The front end tells the user of the ranks that are left out.
static GPtrArray *select_inferiors(const RkGdbPool *pool, const char *text, bool needs_stop,
                                   bool is_for_heads)
{
    g_autoptr(RkRankSet) ranks = rk_rank_set_parse(text ? text : "", RK_MAX_RANKS, NULL);
    GPtrArray *inferiors = g_ptr_array_new();
    RK_FOREACH (RkInferior, head, pool->inferiors) {
        RkInferior *inferior = is_for_heads ? head : rk_workers_find_current(head);
        if (head == head->head && ranks && rk_rank_set_contains(ranks, inferior->rank) &&
            (inferior->state == RK_STOPPED || (inferior->state == RK_RUNNING && !needs_stop))) {
            g_ptr_array_add(inferiors, inferior);
        }
    }
    return inferiors;
}

json_t *rk_steer(RkDebugState *debug_state, json_t *request, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        if (g_strcmp0(operations[i].name, rk_message_text(request, "op")) != 0) {
            continue;
        }
        g_autoptr(GPtrArray) inferiors =
            select_inferiors(debug_state->pool, rk_message_text(request, "ranks"),
                             operations[i].needs_stop, operations[i].is_for_heads);
        g_autoptr(RkAnswers) answers = rk_answers_new();
        const char *text = rk_message_text(request, "text"),
                   *argument = rk_message_text(request, "argument");
        operations[i].run(&(Order){debug_state, debug_state->pool, inferiors, request,
                                   text ? text : "", argument ? argument : "",
                                   (int)rk_message_number(request, "number"), answers});
        return json_pack("{s:s, s:o}", "type", "results", "results", rk_answers_to_json(answers));
    }
    g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "the agent knows no such operation");
    return NULL;
}
