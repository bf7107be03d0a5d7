#include "front_end/commands/next_run.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/commands/launch_options.h"
#include "front_end/session/run_control.h"
#include "node/gdb/rank_file.h"
#include "node/launchers/launcher.h"

// Replaces the program's arguments, which end the launch line. If the line ends otherwise, it runs
// a script that makes the arguments, and the script's own arguments are replaced.
bool rk_app_replace_arguments(RkApp *app, const char *text, GError **error)
{
    if (app->plan.replay_files) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "a replay has the recorded arguments; use plain `run`");
    }
    guint length = g_strv_length(app->plan.argv),
          count = app->arguments ? g_strv_length(app->arguments) : 0;
    bool ends_line =
        app->arguments && count < length &&
        g_strv_equal((const char **)app->plan.argv + length - count, (const char **)app->arguments);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    guint n_kept = ends_line ? length - count : 1;
    for (guint i = 0; i < n_kept; i++) {
        g_strv_builder_add(words, app->plan.argv[i]);
    }
    if (!ends_line && rk_program_is_launcher(rk_text_basename(app->plan.argv[0]))) {
        return rk_fail(
            error, RK_ERROR_USAGE,
            "which words of the launch line are the program's is not known; use `launch`");
    }
    if (*text && !rk_launch_add_words(words, text, error)) {
        return false;
    }
    g_strfreev(app->plan.argv);
    app->plan.argv = g_strv_builder_end(words);
    g_strfreev(app->arguments);
    app->arguments = g_strdupv(app->plan.argv + n_kept);
    return true;
}

// @text is "NAME=VALUE" or "NAME VALUE".
static bool set_variable(RkApp *app, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple("^([^\\s=]+)\\s*=?\\s*", text, 0, 0);
    if (g_strv_length(parts) < 2) {
        return rk_fail(error, RK_ERROR_USAGE, "write: set environment NAME=VALUE");
    }
    app->plan.variables =
        g_environ_setenv(app->plan.variables, parts[1], parts[2] ? parts[2] : "", true);
    return true;
}

static bool set_folder(RkApp *app, const char *name, GError **error)
{
    g_autofree char *path = *name ? rk_rank_file_resolve(name, app->session->folder) : NULL;
    if (path && !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return rk_fail(error, RK_ERROR_USAGE, "there is no folder %s", path);
    }
    g_free(app->plan.folder);
    app->plan.folder = g_steal_pointer(&path);
    return true;
}

bool rk_is_for_next_run(const RkGdbCommand *command)
{
    return g_strv_contains((const char *[]){"set args", "set environment", "set cwd", NULL},
                           command->name);
}

bool rk_set_for_next_run(const RkInvocation *call, const RkGdbCommand *command, GError **error)
{
    if (call->session->apps->len == 0) {
        return rk_fail(error, RK_ERROR_USAGE, "give `launch` the arguments, --env and --workdir");
    }
    g_autoptr(GPtrArray) apps =
        rk_session_list_restartable(call->session, call->is_everywhere ? NULL : call->ranks, error);
    RK_FOREACH (RkApp, app, apps) {
        __auto_type change = g_str_equal(command->name, "set args")  ? rk_app_replace_arguments
                             : g_str_equal(command->name, "set cwd") ? set_folder
                                                                     : set_variable;
        if (!change(app, command->arguments, error)) {
            return false;
        }
        app->has_new_plan = true;
    }
    return apps != NULL;
}
