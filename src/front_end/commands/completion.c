#include "front_end/commands/completion.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/command_messages.h"
#include "front_end/commands/command_list.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/sets.h"

#include <string.h>

static void add_names(const RkSession *session, const char *word, GPtrArray *words)
{
    g_autoptr(GPtrArray) names = rk_selection_list_names(session->apps, session->sets);
    RK_FOREACH (const char, name, names) {
        if (g_str_has_prefix(name, word)) {
            g_ptr_array_add(words, g_strdup(name));
        }
    }
}

// One rank's gdb knows the names of functions, files and variables.
static void add_gdbs_words(RkSession *session, const char *line, GPtrArray *words)
{
    g_autoptr(RkSelection) focus = rk_session_focus(session),
                           stopped = rk_selection_in_state(focus, RK_IS_STOPPED);
    if (stopped->len == 0) {
        return;
    }
    const RkAppRanks *part = &g_array_index(stopped, RkAppRanks, 0);
    g_autoptr(RkRankSet) one = rk_rank_set_new_single(rk_rank_set_next(part->ranks, 0));
    g_autoptr(RkAnswers) answers = rk_answers_new();
    g_autofree char *command = g_strconcat("complete ", line, NULL);
    rk_app_ask(part->app, one, &rk_frame_command_request_schema, &(RkFrameCommandRequest){command},
               answers);
    const char *space = strrchr(line, ' ');
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkDebuggerText *output = rk_answer_as(answer, &rk_debugger_text_schema);
        g_auto(GStrv) lines = g_strsplit(output && !answer->error ? output->text : "", "\n", -1);
        for (char **whole = lines; *whole; whole++) {
            if (g_str_has_prefix(*whole, line) && !strstr(*whole, "***")) {
                g_ptr_array_add(words, rk_text_printable(*whole + (space ? space + 1 - line : 0)));
            }
        }
    }
}

GPtrArray *rk_session_complete(RkSession *session, const char *line)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    const char *space = strrchr(line, ' '), *word = space ? space + 1 : line;
    if (!space || g_str_has_prefix(line, "help ")) {
        g_autoptr(GPtrArray) commands = rk_debug_commands_starting_with(word);
        RK_FOREACH (const RkDebugCommand, command, commands) {
            g_ptr_array_add(words, g_strdup(command->name));
        }
    } else if (*word == '$') {
        add_names(session, word, words);
    }
    if (words->len == 0 && *word && g_utf8_validate(line, -1, NULL)) {
        add_gdbs_words(session, line, words);
    }
    return words;
}
