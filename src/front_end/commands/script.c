// NOLINTBEGIN(misc-no-recursion): command files nest, down to RK_MAX_NESTING.
#include "front_end/commands/script.h"

#include "common/base/error.h"
#include "front_end/commands/block_run.h"
#include "front_end/commands/hit_commands.h"
#include "front_end/commands/replies.h"
#include "front_end/session/requests.h"
#include "front_end/session/script_state.h"
#include "node/gdb/command_blocks.h"

// Makes @reply a failure if it has a script, and too many scripts are running already.
static void limit_depth(RkReply *reply, int depth)
{
    if (reply->script && depth >= RK_MAX_NESTING) {
        g_clear_pointer(&reply->script, g_strfreev);
        rk_session_say(reply->answers, NULL, true,
                       "command files are nested too deeply; one may be running itself");
        reply->has_failed = true;
    }
}

// Keeps @line if it is part of a block. If it ends that, sets @block to all of its lines.
static bool keep_line(RkSession *session, const char *line, char ***block)
{
    GPtrArray *typed = session->script->typed;
    g_autofree char *clean = g_strstrip(g_utf8_make_valid(line, -1));
    if (typed->len == 0 && !rk_line_begins_block(session, clean)) {
        return false;
    }
    bool is_end = g_str_equal(clean, "end");
    if (*clean && *clean != '#') {
        g_ptr_array_add(typed, g_steal_pointer(&clean));
    }
    if (is_end) {
        g_ptr_array_add(typed, NULL);
        if (*rk_block_find_end((char **)typed->pdata, &(char **){NULL})) {
            *block = (char **)g_ptr_array_steal(typed, NULL);
        } else {
            g_ptr_array_set_size(typed, (gint)typed->len - 1);
        }
    }
    return true;
}

static RkReply run_or_keep(const RkScriptRunner *runner, const RkSelection *ranks, const char *line,
                           bool is_batch)
{
    RkSession *session = runner->session;
    bool was_in_block = rk_script_state_is_in_block(session->script);
    g_auto(GStrv) block = NULL;
    if (!keep_line(session, line, &block)) {
        RkReply reply = rk_session_run_line(session, ranks, line, is_batch);
        if (reply.calls) {
            rk_calls_run(runner, reply.calls, &reply);
        }
        return reply;
    }
    RkReply reply = {rk_answers_new()};
    if (block) {
        rk_block_run(runner, ranks, block, &reply);
    } else if (!was_in_block && !is_batch) {
        rk_session_say(reply.answers, NULL, false,
                       "Type its lines, and then a line that says just `end`.");
    }
    return reply;
}

static void run_line(const RkScriptRunner *runner, const RkSelection *ranks, const char *line,
                     int depth)
{
    RkSession *session = runner->session;
    if (runner->begin) {
        runner->begin(line, runner->data);
    }
    unsigned n_interrupts = session->script->n_interrupts;
    bool is_batch = runner->is_batch || (depth > 0 && runner->files_are_batch);
    g_auto(RkReply) reply = run_or_keep(runner, ranks, line, is_batch);
    rk_hit_commands_run(runner);
    limit_depth(&reply, depth);
    runner->show(line, &reply, runner->data);
    for (char **next = reply.script;
         next && *next && !session->is_over && n_interrupts == session->script->n_interrupts;
         next++) {
        run_line(runner, NULL, *next, depth + 1);
    }
    if (reply.script) {
        rk_script_runner_finish(runner);
    }
}

static void serve_hits(const void *runner)
{
    rk_hit_commands_run(runner);
}

void rk_script_runner_run(const RkScriptRunner *runner, const RkSelection *ranks, const char *text)
{
    RkScriptState *script = runner->session->script;
    script->serve_hits = serve_hits;
    script->data = runner;
    script->gather_us = RK_MAX_GATHER_US;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    size_t count = g_strv_length(lines);
    count -= count > 1 && !*lines[count - 1];
    for (size_t i = 0; i == 0 || (i < count && !runner->session->is_over); i++) {
        run_line(runner, ranks, count > 0 ? lines[i] : "", 0);
    }
    script->serve_hits = NULL;
}

void rk_script_runner_finish(const RkScriptRunner *runner)
{
    GPtrArray *typed = runner->session->script->typed;
    if (typed->len == 0) {
        return;
    }
    g_autofree char *first = g_strdup(typed->pdata[0]);
    g_ptr_array_set_size(typed, 0);
    g_autoptr(GError) error = g_error_new(RK_ERROR, RK_ERROR_USAGE,
                                          "`%s` has no `end`, so none of its lines was run", first);
    g_auto(RkReply) reply = rk_reply_begin(runner->session);
    rk_reply_finish(&reply, runner->session, error);
    runner->show(first, &reply, runner->data);
}
// NOLINTEND(misc-no-recursion)
