#include "front_end/commands/block_run.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/commands/block_groups.h"
#include "front_end/commands/command_list.h"
#include "front_end/commands/interpreter.h"
#include "front_end/commands/replies.h"
#include "front_end/commands/unfinished_lines.h"
#include "front_end/session/comparison_state.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/requests.h"
#include "front_end/session/script_state.h"
#include "front_end/session/sets.h"
#include "front_end/session/waits.h"
#include "node/gdb/command_table.h"

#include <string.h>

typedef struct {
    const RkScriptRunner *runner;
    RkSession *session;
    const RkSelection *ranks; // That it was begun on, or NULL for the focus.
    GPtrArray *groups;        // RkBlockGroup
    RkSelection *awaited;     // They have been resumed, and may not have stopped.
    RkSelection *done;        // They have come to the end.
} Run;

bool rk_line_begins_block(const RkSession *session, const char *line)
{
    g_autofree char *word = g_strndup(line, strcspn(line, " \t("));
    const RkDebugCommand *command = rk_debug_command_find(word);
    return !rk_comparison_state_is_in_block(session->comparing) &&
           !rk_user_command_find(session->script, word) &&
           (!command || command->flags & RK_HAS_BODY) &&
           rk_text_matches(rk_gdb_command_parse(line).name, "if while define document commands");
}

void rk_block_show(const RkScriptRunner *runner, const char *line, RkReply *reply)
{
    reply->is_nested = true;
    reply->is_for_hit = runner->session->script->is_at_hit;
    if (reply->answers->items->len > 0 || reply->has_failed) {
        runner->show(line, reply, runner->data);
    }
}

static void refuse(const Run *run, const char *line, const GError *error)
{
    g_auto(RkReply) reply = rk_reply_begin(run->session);
    rk_reply_finish(&reply, run->session, error);
    rk_block_show(run->runner, line, &reply);
}

// Shows the lines that @ranks, or with NULL any, have begun to print.
static void end_lines(const Run *run, const RkSelection *ranks)
{
    if (run->session->script->unfinished->items->len > 0) {
        g_auto(RkReply) reply = rk_reply_begin(run->session);
        rk_unfinished_lines_end(run->session, ranks, reply.answers);
        rk_answers_sort(reply.answers);
        rk_reply_finish(&reply, run->session, NULL);
        rk_block_show(run->runner, "printf", &reply);
    }
}

static RkSelection *list_ranks(const Run *run, const RkBlockGroup *group)
{
    const RkSelection *ranks = group->ranks ? group->ranks : run->ranks;
    return ranks ? rk_selection_copy(ranks) : rk_session_focus(run->session);
}

// Has the ranks of @group go on at line @at of @frame, except for @leaving, which may be NULL.
static void go_on(Run *run, const RkBlockGroup *group, RkBlockFrame *frame, size_t at,
                  const RkSelection *leaving)
{
    g_autoptr(RkSelection) all = list_ranks(run, group),
                           rest = leaving ? rk_selection_subtract(all, leaving) : NULL,
                           left = leaving ? rk_selection_intersect(all, leaving) : NULL;
    rk_block_groups_add(run->groups, frame, at, left && left->len > 0 ? rest : group->ranks);
}

// Has @ranks run @lines, in place of the current line of @caller. NULL for @ranks is as in a group.
static void enter(Run *run, const RkBlockGroup *caller, const RkUserCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RkBlockFrame) frame = rk_block_frame_new(caller, call, &error);
    if (frame) {
        rk_block_groups_add(run->groups, frame, 0, call->ranks);
    } else {
        refuse(run, caller ? rk_block_group_line(caller)->text : "end", error);
    }
}

// The ranks and threads that a scope has brought into a call do not go on in its caller.
static void leave(Run *run, const RkBlockGroup *group)
{
    const RkBlockFrame *frame = group->frame;
    g_autoptr(RkSelection) ranks = list_ranks(run, group);
    if (frame->caller) {
        g_autoptr(RkSelection) returning =
            frame->callers && group->ranks ? rk_selection_intersect(frame->callers, ranks) : NULL;
        rk_block_groups_add(run->groups, frame->caller, frame->called_at + 1,
                            returning ? returning : group->ranks);
    } else {
        rk_selection_add_all(run->done, ranks);
    }
}

// Returns the ranks of @group that have called a defined command or a file in @reply.
static RkSelection *enter_calls(Run *run, const RkBlockGroup *group, const RkReply *reply)
{
    g_autoptr(RkSelection) own = list_ranks(run, group);
    RkSelection *callers = rk_selection_new();
    if (reply->script) {
        enter(run, group, &(RkUserCall){reply->script, NULL, group->ranks});
        rk_selection_add_all(callers, own);
    }
    RK_FOREACH (const RkUserCall, call, reply->calls) {
        RkUserCall own_call = *call;
        own_call.callers = call->ranks ? own : NULL;
        enter(run, group, &own_call);
        rk_selection_add_all(callers, call->ranks ? call->ranks : own);
    }
    return callers;
}

static void add_failed_ranks(const Run *run, const RkReply *reply, RkSelection *ranks)
{
    RK_FOREACH (const RkAnswer, answer, reply->answers->items) {
        RkApp *app = answer->app ? rk_apps_find(run->session->apps, answer->app) : NULL;
        if (answer->error && app) {
            rk_selection_add(ranks, app, answer->ranks);
        }
    }
}

// Returns the lines between the current line of @group and its `end`, or NULL if it begins no
// block.
static char **copy_body(const RkBlockGroup *group)
{
    const RkBlockLine *line = rk_block_group_line(group);
    if (line->kind < RK_LINE_IF) {
        return NULL;
    }
    g_autoptr(GStrvBuilder) body = g_strv_builder_new();
    for (size_t i = 1; line->kind > RK_LINE_WHILE && group->at + i < line->partner; i++) {
        g_strv_builder_add(body, line[i].text);
    }
    return g_strv_builder_end(body);
}

static void run_command(Run *run, const RkBlockGroup *group, const char *text)
{
    RkScriptState *script = run->session->script;
    const RkBlockLine *line = rk_block_group_line(group);
    g_auto(GStrv) body = copy_body(group);
    if (!rk_unfinished_lines_outlast(run->session, text)) {
        g_autoptr(RkSelection) ranks = list_ranks(run, group);
        end_lines(run, ranks);
    }
    g_autoptr(RkSelection) earlier = g_steal_pointer(&script->resumed);
    script->resumed = rk_selection_new();
    g_auto(RkReply) reply = rk_session_run_block(
        run->session, group->ranks ? group->ranks : run->ranks, text, body, true);
    rk_block_show(run->runner, text, &reply);
    g_autoptr(RkSelection) leaving = enter_calls(run, group, &reply);
    rk_selection_add_all(script->is_at_hit ? leaving : run->awaited, script->resumed);
    rk_selection_add_all(script->resumed, earlier);
    add_failed_ranks(run, &reply, leaving);
    bool has_called_for_all = (reply.script || reply.calls) && leaving->len == 0; // No job runs.
    if (reply.has_failed || has_called_for_all) {
        return;
    }
    if (!reply.holding) {
        go_on(run, group, group->frame, body ? line->partner + 1 : group->at + 1, leaving);
        return;
    }
    g_autoptr(RkSelection) own = list_ranks(run, group),
                           others = rk_selection_subtract(own, reply.holding);
    go_on(run, group, group->frame, group->at + 1, others);
    rk_selection_add_all(leaving, reply.holding);
    go_on(run, group, group->frame, line->otherwise, leaving);
}

static void step(Run *run, const RkBlockGroup *group)
{
    RkBlockFrame *frame = group->frame;
    const RkBlockLine *line = rk_block_group_line(group);
    if (!line) {
        leave(run, group);
        return;
    }
    g_autofree char *text = frame->arguments ? rk_arguments_substitute(frame->arguments, line->text)
                                             : g_strdup(line->text);
    g_autoptr(GError) error = NULL;
    if (!text) {
        g_set_error(&error, RK_ERROR, RK_ERROR_USAGE,
                    "`%s` needs more arguments than the command was given", line->text);
        refuse(run, line->text, error);
    } else if (line->kind == RK_LINE_ELSE) {
        go_on(run, group, frame, line->partner, NULL);
    } else if (line->kind == RK_LINE_END) {
        bool repeats =
            g_array_index(frame->lines, RkBlockLine, line->partner).kind == RK_LINE_WHILE;
        go_on(run, group, frame, repeats ? line->partner : group->at + 1, NULL);
    } else if (line->partner && rk_text_matches(text, "loop_break loop_continue")) {
        go_on(run, group, frame, line->partner + g_str_equal(text, "loop_break"), NULL);
    } else if (g_str_equal(text, "dont-repeat")) {
        go_on(run, group, frame, group->at + 1, NULL);
    } else {
        run_command(run, group, text);
    }
}

// Takes the earliest group that is not waiting for its ranks, or as much of one as is not.
static RkBlockGroup *take_ready(Run *run)
{
    RkSelection *busy = rk_session_list_busy(run->session, run->awaited);
    g_array_unref(run->awaited);
    run->awaited = busy;
    for (size_t i = 0; i < run->groups->len; i++) {
        RkBlockGroup *group = run->groups->pdata[i];
        g_autoptr(RkSelection) all = list_ranks(run, group),
                               waiting = rk_selection_intersect(all, busy),
                               ready = rk_selection_subtract(all, busy);
        if (waiting->len > 0 && ready->len == 0) {
            continue;
        }
        g_ptr_array_steal_index(run->groups, i);
        if (waiting->len > 0) {
            rk_block_groups_add(run->groups, group->frame, group->at, waiting);
            g_clear_pointer(&group->ranks, g_array_unref);
            group->ranks = g_steal_pointer(&ready);
        }
        return group;
    }
    return NULL;
}

// All groups wait for their ranks. Ends the run if none of those can stop.
static void await_ranks(Run *run)
{
    g_auto(RkReply) reply = rk_session_run_line(run->session, run->awaited, "wait", true);
    g_autoptr(RkSelection) busy = rk_session_list_busy(run->session, run->awaited),
                           stopped = rk_selection_subtract(run->awaited, busy),
                           failed = rk_selection_new();
    if (stopped->len == 0) {
        add_failed_ranks(run, &reply, failed);
        rk_selection_refuse(failed->len ? stopped : busy, &rk_notice_schema,
                            &(RkNotice){RK_NOTICE_STILL_RUNNING}, reply.answers);
        g_ptr_array_set_size(run->groups, 0);
    }
    rk_block_show(run->runner, "wait", &reply);
}

// Once all ranks have met again, commands are for the focus as they are at the prompt.
static void notice_reunion(const Run *run)
{
    RkBlockGroup *only = run->groups->len == 1 ? run->groups->pdata[0] : NULL;
    if (!only || !only->ranks) {
        return;
    }
    g_autoptr(RkSelection) all = list_ranks(run, &(RkBlockGroup){0});
    g_autofree char *whole = rk_selection_format(all, true, SIZE_MAX),
                    *own = rk_selection_format(only->ranks, true, SIZE_MAX);
    if (g_str_equal(whole, own)) {
        g_clear_pointer(&only->ranks, g_array_unref);
    }
}

// Returns the ranks that have come to the end. Sets @is_interrupted.
static RkSelection *run_calls(const RkScriptRunner *runner, const RkSelection *ranks,
                              const GPtrArray *calls, bool *is_interrupted)
{
    RkScriptState *script = runner->session->script;
    g_autoptr(GPtrArray) groups = rk_block_groups_new();
    Run run = {runner, runner->session, ranks, groups, rk_selection_new(), rk_selection_new()};
    unsigned n_interrupts = script->n_interrupts;
    RK_FOREACH (const RkUserCall, call, calls) {
        enter(&run, NULL, call);
    }
    while (groups->len > 0 && !run.session->is_over && n_interrupts == script->n_interrupts) {
        if (script->serve_hits) {
            script->serve_hits(script->data);
        }
        notice_reunion(&run);
        g_autoptr(RkBlockGroup) group = take_ready(&run);
        if (group) {
            step(&run, group);
        } else {
            await_ranks(&run);
        }
    }
    end_lines(&run, NULL);
    *is_interrupted = n_interrupts != script->n_interrupts;
    g_array_unref(run.awaited);
    return run.done;
}

static void run_typed(const RkScriptRunner *runner, const RkSelection *ranks,
                      const GPtrArray *calls, RkReply *reply)
{
    RkSession *session = runner->session;
    bool is_interrupted;
    session->script->is_in_block = true;
    session->script->has_no_timeout = !runner->is_batch;
    g_array_unref(run_calls(runner, ranks, calls, &is_interrupted));
    session->script->is_in_block = session->script->has_no_timeout = false;
    if (is_interrupted) {
        g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
        rk_halt_ranks(session, all);
        rk_session_say(reply->answers, NULL, true, "Interrupted.");
    }
}

void rk_calls_run(const RkScriptRunner *runner, const GPtrArray *calls, RkReply *reply)
{
    run_typed(runner, NULL, calls, reply);
}

void rk_block_run(const RkScriptRunner *runner, const RkSelection *ranks, char **lines,
                  RkReply *reply)
{
    RkUserCall call = {lines};
    g_autoptr(GPtrArray) calls = RK_LIST(&call);
    run_typed(runner, ranks, calls, reply);
}

RkSelection *rk_hit_block_run(const RkScriptRunner *runner, const RkSelection *ranks, char **lines)
{
    RkUserCall call = {lines};
    g_autoptr(GPtrArray) calls = RK_LIST(&call);
    return run_calls(runner, ranks, calls, &(bool){0});
}
