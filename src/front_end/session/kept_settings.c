#include "front_end/session/kept_settings.h"

#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/app_states.h"
#include "node/gdb/command_table.h"

bool rk_is_kept_setting(const char *line)
{
    RkGdbCommand command = rk_gdb_command_parse(line);
    return command.kind >= RK_GDB_SETTING && command.kind <= RK_GDB_EVERY_RANK &&
           !g_str_equal(command.name, "cd");
}

static void setting_free(gpointer data)
{
    RkKeptSetting *setting = data;
    g_free(setting->line);
    g_clear_pointer(&setting->ranks, g_array_unref);
    g_free(setting);
}

GPtrArray *rk_kept_settings_new(void)
{
    return g_ptr_array_new_with_free_func(setting_free);
}

static char *format_ranks(const RkSelection *ranks)
{
    return ranks ? rk_selection_format(ranks, true, SIZE_MAX) : NULL;
}

// A breakpoint's commands may change a setting back and forth at each hit. Only the last time
// counts.
static void forget_earlier(GPtrArray *settings, const char *line, const RkSelection *ranks)
{
    g_autofree char *wanted = format_ranks(ranks);
    for (size_t i = settings->len; i-- > 0;) {
        const RkKeptSetting *earlier = settings->pdata[i];
        g_autofree char *own = format_ranks(earlier->ranks);
        if (g_str_equal(earlier->line, line) && (!ranks || g_strcmp0(own, wanted) == 0)) {
            g_ptr_array_remove_index(settings, i);
        }
    }
}

void rk_kept_settings_add(GPtrArray *settings, const char *line, const RkSelection *ranks)
{
    RkKeptSetting setting = {g_strdup(line), ranks ? rk_selection_without_threads(ranks) : NULL};
    RkGdbCommandKind kind = rk_gdb_command_parse(line).kind;
    if (kind == RK_GDB_SETTING || kind == RK_GDB_HANDLE) {
        forget_earlier(settings, line, setting.ranks);
    }
    g_ptr_array_add(settings, g_memdup2(&setting, sizeof setting));
}

void rk_kept_settings_apply(const GPtrArray *settings, RkApp *app, RkAnswers *answers)
{
    g_autoptr(RkRankSet) live = rk_app_ranks_in_state(app, RK_IS_LIVE);
    g_autoptr(RkAnswers) replies = rk_answers_new();
    RK_FOREACH (const RkKeptSetting, setting, settings) {
        const RkRankSet *ranks = setting->ranks ? rk_selection_ranks(setting->ranks, app) : live;
        if (ranks) {
            RkPassThroughRequest request = {setting->line, rk_rank_set_is_subset(live, ranks),
                                            app->session->folder};
            rk_app_ask(app, ranks, &rk_pass_through_request_schema, &request, replies);
        }
    }
    RK_FOREACH (const RkAnswer, reply, replies->items) {
        if (reply->error) {
            rk_answers_add(answers, reply);
        }
    }
}
