#include "front_end/session/lockstep_status.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

static RkStance read_news(const RkAnswer *news, const RkRankSet *breakpoints)
{
    if (rk_text_matches(news->state, "stopped") &&
        rk_rank_set_contains(breakpoints, news->breakpoint)) {
        return (RkStance){RK_STANCE_VISITING, news->breakpoint, news};
    }
    return (RkStance){rk_text_matches(news->state, "running")           ? RK_STANCE_RUNNING
                      : g_str_equal(news->text, "Exited with status 0") ? RK_STANCE_FINISHED
                      // gdb does not tell the status of each when many end at once.
                      : g_str_equal(news->text, "Ended")            ? RK_STANCE_FINISHED
                      : g_str_has_prefix(news->text, "Exited with") ? RK_STANCE_FAILED
                                                                    : RK_STANCE_CRASHED,
                      .news = news};
}

RkStance rk_stance_find(const RkApp *app, const RkRankSet *ranks, const RkRankSet *breakpoints)
{
    RkStance best = {RK_STANCE_RUNNING};
    bool is_shared = true, has_running = false;
    RK_FOREACH (const RkAnswer, news, app->states->items) {
        if (!rk_rank_set_intersects(ranks, news->ranks)) {
            continue;
        }
        RkStance stance = read_news(news, breakpoints);
        is_shared &=
            !best.news || (stance.kind == best.kind && stance.breakpoint == best.breakpoint);
        has_running |= stance.kind == RK_STANCE_RUNNING;
        best = !best.news || stance.kind > best.kind ? stance : best;
    }
    best.is_shared = is_shared;
    best.has_running = has_running || !best.news;
    return best;
}

const char *rk_stance_describe(RkStance stance)
{
    const char *text = stance.news ? stance.news->text : "";
    int length = (int)strcspn(text, "\n");
    switch (stance.news ? stance.kind : RK_STANCE_RUNNING) {
    case RK_STANCE_VISITING:
        return rk_text_intern_printf("reached %s:%u",
                                     stance.news->file ? rk_text_basename(stance.news->file) : "?",
                                     stance.news->line);
    case RK_STANCE_FINISHED:
        return rk_text_intern("had finished");
    case RK_STANCE_RUNNING:
        return rk_text_intern("did not arrive");
    default:
        return rk_text_matches(text, "Exited* Died*")
                   ? rk_text_intern_printf("%c%.*s", g_ascii_tolower(*text), length - 1, text + 1)
                   : rk_text_intern_printf("stopped: %.*s", length, text);
    }
}
