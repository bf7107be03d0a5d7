/* state.c: what is known of the session without asking a rank. */
#include "faces/web/web_state.h"

#include "common/base/scoped.h"

static json_t *describe_selection(const RkSelection *selection)
{
    json_t *parts = json_object();
    RK_FOREACH_VALUE (const RkPart, part, selection) {
        json_object_set_new(parts, part->app->name, rk_json_from_ranks(part->ranks));
    }
    return parts;
}

static json_t *describe_app(RkWebState *web_state, const RkApp *app)
{
    RK_FOREACH (const RkAnswer, state, app->states->items) {
        rk_web_state_name_file(web_state, state->file);
    }
    g_autofree char *line = app->plan.argv ? g_strjoinv(" ", app->plan.argv) : NULL;
    return json_pack("{s:s, s:i, s:o*, s:b, s:o}", "name", app->name, "size", app->size, "launch",
                     line ? rk_json_printable(line) : NULL, "takesInput", app->io.input >= 0,
                     "states", rk_answers_to_printable_json(app->states));
}

static json_t *describe_breakpoint(const RkBreakpoint *breakpoint)
{
    json_t *object = json_copy(breakpoint->description);
    json_object_update_new(
        object,
        json_pack("{s:b, s:b, s:s*, s:i, s:o*, s:o*}", "disabled", breakpoint->is_disabled,
                  "placed", breakpoint->is_placed, "file", breakpoint->file, "line",
                  breakpoint->line, "advice",
                  breakpoint->advice ? rk_json_printable(breakpoint->advice) : NULL, "ranks",
                  breakpoint->ranks ? describe_selection(breakpoint->ranks) : NULL));
    return object;
}

json_t *rk_web_state_describe(RkWebState *web_state)
{
    const RkSession *session = web_state->session;
    json_t *apps = json_array(), *breakpoints = json_array(), *sets = json_object();
    RK_FOREACH (const RkApp, app, session->apps) {
        json_array_append_new(apps, describe_app(web_state, app));
    }
    RK_FOREACH (const RkBreakpoint, breakpoint, session->breakpoints) {
        json_array_append_new(breakpoints, describe_breakpoint(breakpoint));
    }
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps),
                           live = rk_selection_in(all, "stopped running");
    web_state->deadlock = live->len > 0 ? web_state->deadlock : NULL;
    g_autoptr(GList) names = g_hash_table_get_keys(session->sets);
    for (const GList *name = names; name; name = name->next) {
        json_object_set_new(sets, name->data,
                            describe_selection(g_hash_table_lookup(session->sets, name->data)));
    }
    return json_pack("{s:I, s:o, s:o, s:o, s:o*, s:o*, s:O}", "epoch", (json_int_t)web_state->epoch,
                     "apps", apps, "breakpoints", breakpoints, "sets", sets, "focus",
                     session->focus ? describe_selection(session->focus) : NULL, "deadlock",
                     web_state->deadlock ? rk_json_printable(web_state->deadlock) : NULL, "notes",
                     web_state->notes);
}
