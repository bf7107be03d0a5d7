#include "front_end/session/sets.h"

#include "common/base/error.h"
#include "common/base/text.h"

RkSelection *rk_session_focus(const RkSession *session)
{
    return session->focus ? rk_selection_copy(session->focus)
                          : rk_selection_new_whole(session->apps);
}

void rk_session_set_focus(RkSession *session, const RkSelection *ranks)
{
    RkSelection *focus = ranks ? rk_selection_copy(ranks) : NULL;
    g_clear_pointer(&session->focus, g_array_unref);
    session->focus = focus;
}

bool rk_session_focus_on(RkSession *session, const char *text, GError **error)
{
    g_autoptr(RkSelection) ranks = rk_selection_parse(text, session->apps, session->sets, error);
    if (!ranks) {
        return false;
    }
    if (ranks->len == 0) {
        return rk_fail(error, RK_ERROR_USAGE, "%s has no rank, so the focus stays", text);
    }
    rk_session_set_focus(session, rk_text_matches(text, "all $all") ? NULL : ranks);
    return true;
}

bool rk_session_check_set_name(const RkSession *session, const char *name, GError **error)
{
    bool is_free = g_regex_match_simple("^\\$\\w+\\z", name, 0, 0) && !g_str_equal(name, "$all") &&
                   !rk_apps_find(session->apps, name + 1);
    return is_free || rk_fail(error, RK_ERROR_USAGE,
                              "'%s' cannot name a set; write a free name such as $bad", name);
}

void rk_session_define_set(RkSession *session, const char *name, const RkSelection *ranks)
{
    g_hash_table_insert(session->sets, g_strdup(name + 1), rk_selection_copy(ranks));
}
