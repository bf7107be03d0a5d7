#include "front_end/commands/print_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "common/protocol/heap_messages.h"
#include "front_end/commands/unfinished_lines.h"
#include "front_end/render/value_stats.h"
#include "front_end/session/cut_values.h"
#include "front_end/session/expressions.h"
#include "front_end/session/requests.h"

// Returns the arguments with which `values` shows the same value in the same ranks.
static char *format_arguments(const RkInvocation *call)
{
    if (!call->has_scope) {
        return g_strdup(call->arguments);
    }
    const char *expression = call->arguments;
    g_autofree char *format = *expression == '/' ? rk_take_word(expression, &expression) : NULL,
                    *scope = rk_selection_format(call->ranks, true, SIZE_MAX);
    return g_strconcat(format ? format : "", format ? " " : "", scope, "::", expression, NULL);
}

bool rk_run_print(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    RkVariableAction action =
        g_str_equal(call->name, "print") ? RK_VARIABLE_PRINT : RK_VARIABLE_EVALUATE;
    rk_ask_variables(call->session, call->ranks, action, call->arguments, call->reply->answers);
    if (g_str_equal(call->name, "output")) {
        rk_unfinished_lines_add_values(call->session, call->reply->answers);
    }
    call->reply->summary = rk_summarise_numbers(call->reply->answers, call->session->apps->len > 1);
    // gdb's options of `print` come before a "--", and `values` has none.
    g_autofree char *arguments = *call->arguments == '-' ? NULL : format_arguments(call);
    rk_cut_values_tell(call->reply->answers, (RkCutNotice){RK_CUT_PRINTED, arguments},
                       call->reply->answers);
    return true;
}

bool rk_run_values(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    if (*call->arguments) {
        rk_ask_variables(call->session, call->ranks, RK_VARIABLE_SHOW_WHOLE, call->arguments,
                         call->reply->answers);
        rk_cut_values_tell(call->reply->answers, (RkCutNotice){RK_CUT_BEYOND_LIMITS},
                           call->reply->answers);
    } else {
        rk_answers_add_all(call->reply->answers, call->session->values);
    }
    return call->reply->is_whole = true;
}

bool rk_run_examine(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    g_autofree char *line = g_strconcat("x ", call->arguments, NULL);
    rk_session_ask_stopped_ranks(call->session, call->ranks, &rk_frame_command_request_schema,
                                 &(RkFrameCommandRequest){line}, call->reply->answers);
    return true;
}

bool rk_run_heap(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    rk_session_ask_stopped_ranks(call->session, call->ranks, &rk_pointer_request_schema,
                                 &(RkPointerRequest){(char *)call->arguments},
                                 call->reply->answers);
    return true;
}

bool rk_run_assign(const RkInvocation *call, GError **error)
{
    const char *value;
    g_autofree char *name = rk_take_word(call->arguments, &value);
    if (!*value) {
        return rk_fail(error, RK_ERROR_USAGE, "write: assign NAME VALUE");
    }
    rk_assign(call->session, call->ranks, name, value, call->reply->answers);
    return true;
}

bool rk_run_display(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    RkSession *session = call->session;
    if (*call->arguments) {
        const char *rest;
        g_autofree char *option = rk_take_word(call->arguments, &rest);
        bool is_deferred = *rest && g_str_equal(option, "-defer");
        RkDisplay display = {++session->last_display,
                             g_strdup(is_deferred ? rest : call->arguments),
                             call->is_everywhere ? NULL : rk_selection_copy(call->ranks)};
        g_ptr_array_add(session->displays, g_memdup2(&display, sizeof display));
        return is_deferred || rk_run_print(call, error);
    }
    RK_FOREACH (const RkDisplay, display, session->displays) {
        rk_session_say(call->reply->answers, display->ranks, false, "%u: %s", display->number,
                       display->arguments);
    }
    return true;
}

bool rk_run_undisplay(const RkInvocation *call, GError **error)
{
    GPtrArray *displays = call->session->displays;
    guint before = displays->len;
    for (size_t i = before; i-- > 0;) {
        if (!*call->arguments || ((RkDisplay *)displays->pdata[i])->number ==
                                     g_ascii_strtoull(call->arguments, NULL, 10)) {
            g_ptr_array_remove_index(displays, i);
        }
    }
    return displays->len < before ||
           rk_fail(error, RK_ERROR_USAGE, "there is no such display; `display` lists them");
}

bool rk_run_variables(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    RkVariableAction action =
        g_str_equal(call->name, "locals") ? RK_VARIABLE_LIST_LOCALS : RK_VARIABLE_LIST_ARGUMENTS;
    rk_ask_variables(call->session, call->ranks, action, "", call->reply->answers);
    return true;
}
