#include "front_end/session/script_state.h"

#include "common/base/scoped.h"
#include "front_end/session/kept_settings.h"

#include <string.h>

static void user_command_free(gpointer data)
{
    RkUserCommand *command = data;
    g_free(command->name);
    g_strfreev(command->body);
    g_free(command->help);
    g_free(command);
}

RkScriptState *rk_script_state_new(void)
{
    RkScriptState script = {.commands = g_ptr_array_new_with_free_func(user_command_free),
                            .settings = rk_kept_settings_new(),
                            .unfinished = rk_answers_new(),
                            .typed = g_ptr_array_new_with_free_func(g_free),
                            .resumed = rk_selection_new(),
                            .halted = rk_selection_new()};
    return g_memdup2(&script, sizeof script);
}

void rk_script_state_free(RkScriptState *script)
{
    g_ptr_array_unref(script->commands);
    g_ptr_array_unref(script->settings);
    rk_answers_free(script->unfinished);
    g_ptr_array_unref(script->typed);
    g_array_unref(script->resumed);
    g_array_unref(script->halted);
    g_free(script);
}

RkUserCommand *rk_user_command_find(const RkScriptState *script, const char *name)
{
    RK_FOREACH (RkUserCommand, command, script->commands) {
        if (g_str_equal(command->name, name)) {
            return command;
        }
    }
    return NULL;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp((*(RkUserCommand *const *)a)->name, (*(RkUserCommand *const *)b)->name);
}

RkUserCommand *rk_user_command_define(RkScriptState *script, const char *name, char **body)
{
    RkUserCommand *command = rk_user_command_find(script, name);
    if (!command) {
        command = g_memdup2(&(RkUserCommand){g_strdup(name)}, sizeof *command);
        g_ptr_array_add(script->commands, command);
        g_ptr_array_sort(script->commands, compare_names);
    }
    g_strfreev(command->body);
    command->body = g_strdupv(body);
    command->is_alias = false;
    return command;
}

bool rk_script_state_is_in_block(const RkScriptState *script)
{
    return script->typed->len > 0;
}

GPtrArray *rk_script_state_take_block(RkScriptState *script)
{
    GPtrArray *typed = script->typed;
    script->typed = g_ptr_array_new_with_free_func(g_free);
    return typed;
}

void rk_script_state_restore_block(RkScriptState *script, GPtrArray *typed)
{
    g_ptr_array_unref(script->typed);
    script->typed = typed;
}

void rk_script_state_drop_block(RkScriptState *script)
{
    g_ptr_array_set_size(script->typed, 0);
}
