#include "front_end/render/html_session.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/answer_facts.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/html_parts.h"

#include <inttypes.h>
#include <signal.h>

static const char styles[] =
    "<style>\n"
    ":root { --c0: #1a5cb8; --c1: #c2570a; --c2: #16803c; --c3: #9333ea; --c4: #0e7490;\n"
    "  --c5: #be185d; --c6: #857200; --c7: #5d6673 }\n"
    "@media (prefers-color-scheme: dark) { :root { --c0: #82b4ff; --c1: #fba94c; --c2: #5fd38d;\n"
    "  --c3: #c99bff; --c4: #4fd1e5; --c5: #f78fc0; --c6: #d9cb5a; --c7: #b4bcc8 } }\n"
    ".colour0 { color: var(--c0) } .colour1 { color: var(--c1) } .colour2 { color: var(--c2) }\n"
    ".colour3 { color: var(--c3) } .colour4 { color: var(--c4) } .colour5 { color: var(--c5) }\n"
    ".colour6 { color: var(--c6) } .colour7 { color: var(--c7) }\n"
    "nav a { color: var(--link); margin-left: 1em } nav { float: right }\n"
    "section section { border: 0; padding: 0; margin: .8em 0 0; background: none }\n"
    "h3, .answer b, table { font: 13px/1.6 ui-monospace, monospace }\n"
    "h3 { font-weight: 600; margin: .6em 0 .2em; padding-top: .6em;\n"
    "  border-top: 1px solid var(--line); white-space: pre-wrap }\n"
    "h3 time { float: right; font-weight: 400; color: var(--faint) }\n"
    ".answer { display: flex; gap: 1ch } .answer b { flex: none } .answer b:empty { display: none "
    "}\n"
    ".answer b, .values b { color: var(--link); font-weight: 600 }\n"
    ".failed, .failed b, .marks { color: var(--alert) }\n"
    ".cut { background: var(--calm); text-align: center; padding: .2em; border-radius: 4px }\n"
    ".stop > summary { color: var(--link) } code { white-space: pre-wrap }\n"
    ".rows, .output { max-height: 26em; overflow: auto; margin: .6em 0 }\n"
    "table { border-collapse: collapse; width: 100% }\n"
    "th, td { text-align: left; vertical-align: top; padding: .1em 1.2em .1em 0;\n"
    "  border-bottom: 1px solid var(--line); white-space: nowrap }\n"
    "th { font-weight: 600 } .variables th { width: 1% }\n"
    "thead th { position: sticky; top: 0; background: var(--card) }\n"
    ".values { white-space: normal; overflow-wrap: break-word }\n"
    ".values span { display: inline-flex; gap: 1ch; margin-right: 2ch; white-space: pre-wrap }\n"
    ".values b { flex: none }\n"
    ".variables .values { overflow-wrap: anywhere }\n"
    ".plots { display: flex; flex-wrap: wrap; gap: 0 2% }\n"
    "figure { flex: 0 1 49%; min-width: 18em; margin: .4em 0 }\n"
    "figcaption { font-size: 13px; font-weight: 600 }\n"
    "figure path:not(.grid) { fill: none; stroke: currentColor; stroke-linecap: round;\n"
    "  stroke-linejoin: round }\n"
    "path.line { stroke-width: 1.6 } path.marks { stroke-width: 2 }\n"
    "path.dots { stroke-width: 7 } .bars { stroke-width: 7; opacity: .35 }\n"
    ".legend { font-size: 12px; margin: 0; color: var(--faint) }\n"
    ".legend span { display: inline-block; margin-right: .8em }\n"
    ".legend i { display: inline-block; width: .7em; height: .7em; margin-right: .3em;\n"
    "  border-radius: 50%; background: currentColor }\n"
    "</style>\n";

// How many ranks are in each state.
typedef struct {
    uint32_t n_ranks, n_well, n_running, n_stopped;
    const RkAnswer *bad_end; // The one that is most likely the cause of any others, or NULL.
    int launch_status;       // One that is not 0, if there is any.
} Tally;

// A launcher ends the other ranks with these signals, once one has failed.
static bool may_be_consequence(const RkAnswer *answer)
{
    return rk_text_matches(((const RkStateChange *)answer->body)->end->signal, "SIGTERM SIGKILL");
}

static void count_states(const RkPageApp *app, Tally *tally)
{
    RK_FOREACH (const RkAnswer, answer, app->states->items) {
        const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
        const RkEnd *end = change && change->state == RK_ENDED ? change->end : NULL;
        uint32_t count = rk_rank_set_count(answer->ranks);
        tally->n_ranks += count;
        tally->n_running += rk_answer_has_state(answer, RK_IS_RUNNING) ? count : 0;
        tally->n_stopped += rk_answer_has_state(answer, RK_IS_STOPPED) ? count : 0;
        if (!end || end->reason == RK_END_KILLED) {
            continue;
        }
        // gdb loses statuses when many ranks end at once. The launcher's then stands for them.
        if (end->reason == RK_END_UNKNOWN) {
            tally->n_well += app->has_launch_status && app->launch_status == 0 ? count : 0;
        } else if (end->reason == RK_END_EXITED && end->status == 0) {
            tally->n_well += count;
        } else if (!tally->bad_end ||
                   (may_be_consequence(tally->bad_end) && !may_be_consequence(answer))) {
            tally->bad_end = answer;
        }
    }
    tally->launch_status = tally->launch_status ? tally->launch_status : app->launch_status;
}

static const char *name_signal(int signal)
{
    return signal == SIGTERM ? "SIGTERM, as at a time limit," : "SIGHUP";
}

static char *make_headline(const RkSessionPage *session, const Tally *tally)
{
    if (session->refusal) {
        return g_strdup("The session could not begin.");
    }
    if (!session->has_ended) {
        return g_strdup("Unfinished: the session still goes on, or Rankle was killed.");
    }
    if (tally->n_ranks > 0 && tally->n_well == tally->n_ranks && tally->launch_status == 0) {
        return g_strdup("The job finished, with the status 0.");
    }
    if (session->signal) {
        return g_strdup_printf("%s ended the session.", name_signal(session->signal));
    }
    if (tally->bad_end) {
        g_autofree char *who = rk_rank_set_describe(tally->bad_end->ranks),
                        *what = rk_answer_describe_briefly(tally->bad_end);
        return g_strdup_printf("Failure in %s: %s.", who, what);
    }
    if (tally->launch_status) {
        return g_strdup_printf("The launch line ended with the status %d.", tally->launch_status);
    }
    return g_strdup(tally->n_running   ? "The commands ended while ranks still ran."
                    : tally->n_stopped ? "The commands ended while the job was stopped."
                    : tally->n_ranks   ? "No rank is left in the session."
                                       : "The commands started no job.");
}

static void put_app_ending(GString *page, const RkSessionPage *session, const RkPageApp *app)
{
    Tally tally = {0};
    count_states(app, &tally);
    rk_html_put_answers(page, app->states, NULL, false, session->apps->len > 1);
    if (app->has_launch_status) {
        rk_html_put(page, "<p class=\"faint\">The launch line's status is %d.</p>",
                    app->launch_status);
    } else if (session->has_ended && app->is_launched && tally.n_running + tally.n_stopped > 0) {
        rk_html_put(page,
                    "<p class=\"faint\">Rankle then ended the job, which it had launched.</p>");
    }
}

// A failure's verdict comes first, since it says more than the ranks' states. A signal that the
// program has survived is none.
static void put_verdict(GString *page, const RkSessionPage *session)
{
    Tally all = {0};
    size_t start = page->len;
    RK_FOREACH (const RkPageApp, app, session->apps) {
        Tally own = {0};
        count_states(app, &own);
        count_states(app, &all);
        if (app->failure && own.n_well < own.n_ranks) {
            g_string_append(page, app->failure);
        }
    }
    g_autofree char *headline = make_headline(session, &all);
    rk_html_put(page, page->len > start ? "<section><h2>%s</h2>" : "<section><h1>%s</h1>",
                headline);
    if (session->refusal) {
        rk_html_put(page, "<p class=\"failed\">%s</p>", session->refusal);
    } else if (!session->has_ended) {
        g_autoptr(GDateTime) now = g_date_time_new_now_local();
        g_autofree char *date = g_date_time_format(now, RK_HTML_DATE_FORMAT);
        rk_html_put(page, "<p class=\"faint\">The page has all that had happened by %s.</p>", date);
    }
    if (session->n_failed_commands) {
        rk_html_put(page, "<p class=\"failed\">%u of the commands failed.</p>",
                    session->n_failed_commands);
    }
    RK_FOREACH (const RkPageApp, app, session->apps) {
        put_app_ending(page, session, app);
        g_string_append(page, app->last_look ? app->last_look : "");
        Tally own = {0};
        count_states(app, &own);
        if (app->earlier_look && own.n_well < own.n_ranks) {
            g_string_append(page, app->earlier_look);
        }
    }
    rk_html_put(page, "</section>");
    RK_FOREACH (const RkPageApp, app, session->apps) {
        g_string_append(page, app->last_verdict && !app->failure ? app->last_verdict : "");
    }
}

static void put_steps(GString *page, const RkExcerpt *steps)
{
    g_autofree char *end = rk_excerpt_join_end(steps);
    rk_html_put(page, "<section id=\"commands\"><h2>Commands and stops</h2>");
    g_string_append(page, steps->start->str);
    if (steps->n_cut) {
        rk_html_put(page, "<p class=\"cut\">%" PRIu64 " commands, replies and stops are cut</p>",
                    steps->n_cut);
    }
    rk_html_put(g_string_append(page, end), "</section>");
}

static void put_traces(GString *page, const RkSessionPage *session)
{
    rk_html_put(page, "<div id=\"traces\">");
    RK_FOREACH (const RkTraceTable, table, session->traces) {
        rk_html_put_trace(page, table, session->apps->len > 1);
    }
    if (session->n_untabled_hits) {
        rk_html_put(page, "<p class=\"cut\">%" PRIu64 " hits of further tracepoints are cut</p>",
                    session->n_untabled_hits);
    }
    rk_html_put(page, "</div>");
}

static void put_lines(GString *page, const char *lines)
{
    // A browser drops the line break that follows the tag.
    rk_html_put(page, "<pre class=\"output\" tabindex=\"0\">");
    rk_html_put_text(page, lines);
    rk_html_put(page, "</pre>");
}

static void put_output(GString *page, const RkPageApp *app, bool names_app)
{
    const RkExcerpt *output = app->output;
    g_autofree char *end = rk_excerpt_join_end(output);
    rk_html_put(page, "<section><h2>Output%s%s</h2>", names_app ? " of $" : "",
                names_app ? app->name : "");
    if (output->n_cut) {
        put_lines(page, output->start->str);
        rk_html_put(page,
                    "<p class=\"cut\">%" PRIu64 " lines are cut; Rankle's own output has them</p>",
                    output->n_cut);
        put_lines(page, end);
    } else if (output->start->len > 0 || *end) {
        g_autofree char *whole = g_strconcat(output->start->str, end, NULL);
        put_lines(page, whole);
    } else {
        rk_html_put(page, "<p class=\"faint\">%s</p>",
                    app->is_launched ? "The job printed nothing during the session."
                                     : "Rankle did not launch this job, and so has none of it.");
    }
    rk_html_put(page, "</section>");
}

static void put_origins(GString *page, const RkSessionPage *session)
{
    RK_FOREACH (const RkPageApp, app, session->apps) {
        RkReportOrigin origin = app->origin;
        origin.date = session->date;
        if (session->apps->len > 1) {
            rk_html_put(page, "<p><b>$%s</b></p>", app->name);
        }
        rk_html_put_origin(page, &origin, true);
    }
    if (session->apps->len == 0) {
        rk_html_put_origin(page, &(RkReportOrigin){.date = session->date}, false);
    }
}

char *rk_render_session_page(const RkSessionPage *session)
{
    GString *page = g_string_append(rk_html_begin_page(), styles);
    rk_html_put(page, "<title>Rankle: session</title><nav><a href=\"#commands\">Commands</a>");
    if (session->traces->len > 0) {
        rk_html_put(page, "<a href=\"#traces\">Traces</a>");
    }
    rk_html_put(page, "<a href=\"#output\">Output</a></nav>"
                      "<p class=\"faint\">Rankle's report on a debugging session</p>");
    put_origins(page, session);
    put_verdict(page, session);
    put_steps(page, session->steps);
    put_traces(page, session);
    rk_html_put(page, "<div id=\"output\">");
    RK_FOREACH (const RkPageApp, app, session->apps) {
        put_output(page, app, session->apps->len > 1);
    }
    rk_html_put(page, "</div></html>");
    return g_string_free(page, false);
}
