#include "front_end/commands/completion.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/command_messages.h"
#include "front_end/commands/command_list.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/rank_variables.h"
#include "front_end/session/script_state.h"
#include "front_end/session/sets.h"
#include "front_end/session/variables.h"
#include "node/doctor/paths.h"

#include <string.h>

// What the compiler, the linker and the C runtime add to a program's symbols. In C++, gdb spells
// some out, as in "vtable for Grid".
#define ARTEFACT                                                                                   \
    "@|^_Z[A-Z]|\\.(cold|part|isra|constprop|lto_priv|localalias|_omp_fn|\\d)|\\[clone |"          \
    "^(_start|_init|_fini|_end|_edata|_etext|etext|data_start|_DYNAMIC|_GLOBAL_.*|"                \
    "_IO_stdin_used|_dl_relocate_static_pie|frame_dummy|(de)?register_tm_clones|MAIN__|"           \
    "DW\\.ref\\..*|__\\w+_MOD_\\w+|__(\\w+_(start|end|array_entry)|\\w+__|GI_\\w+|GNU_\\w+|abi_"   \
    "tag|"                                                                                         \
    "dso_handle|do_global_\\w+|libc_csu_\\w+|static_initialization_\\w+.*))$|"                     \
    "^((construction )?vtable|VTT|typeinfo( name)?|guard variable|TLS \\w+ function) for |"        \
    "^((non-)?virtual|covariant return) thunk to |^typedef |^\\$_rankle_"

// The start of a line whose last word is in the language of the selected frame.
#define TAKES_EXPRESSION                                                                           \
    "^\\s*(p|pr|pri|prin|print|printf|output|call|disp|display|values|assign|if|while|"            \
    "set var(iable)?|defset \\S+ where)[ /]"

static void add_word(GPtrArray *words, const char *prefix, const char *word)
{
    if (g_str_has_prefix(word, prefix) &&
        !g_ptr_array_find_with_equal_func(words, word, g_str_equal, NULL)) {
        g_ptr_array_add(words, g_strdup(word));
    }
}

static void add_names(RkSession *session, const char *word, GPtrArray *words)
{
    g_autoptr(GPtrArray) names = rk_selection_list_names(session->apps, session->sets);
    RK_FOREACH (const char, name, names) {
        add_word(words, word, name);
    }
    add_word(words, word, "$rank");
    g_autoptr(RkSelection) focus = rk_session_focus(session);
    g_autoptr(GPtrArray) variables = rk_rank_variables_list(session, focus);
    RK_FOREACH (const RkRankVariable, variable, variables) {
        add_word(words, word, variable->name);
    }
}

// Returns NULL if @rank has stopped where no source file is known.
static const char *find_file(const RkApp *app, const RkRankSet *rank)
{
    RK_FOREACH (const RkAnswer, state, app->states->items) {
        if (rk_rank_set_intersects(state->ranks, rank)) {
            return rk_answer_facts(state).file;
        }
    }
    return NULL;
}

// Tests whether gdb's completion @whole, one of @all, ends in a symbol that no source has. Its
// last word begins at @start.
static bool is_artefact(const GRegex *artefact, const char *whole, size_t start, char **all,
                        bool is_fortran)
{
    const char *name = whole + start;
    for (const char *typed = name; *typed && *typed != '@' && *typed != '.'; typed++) {
        name = strchr("*&'[+-=,>!", *typed) && typed[1] == '_' ? typed + 1 : name;
    }
    // A Fortran procedure's symbol is its name with an underscore.
    g_autofree char *stem = g_strndup(whole, strlen(whole) - 1);
    return g_regex_match(artefact, name, 0, NULL) || (is_fortran && g_str_has_suffix(whole, "_") &&
                                                      g_strv_contains((const char **)all, stem));
}

// The gdb of @one rank knows the names of functions, files and variables.
static void add_gdbs_words(RkApp *app, const RkRankSet *one, const char *line, GPtrArray *words)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    g_autofree char *command = g_strconcat("with max-completions 2000 -- complete ", line, NULL);
    rk_app_ask(app, one, &rk_frame_command_request_schema, &(RkFrameCommandRequest){command},
               answers);
    const char *space = strrchr(line, ' ');
    size_t start = space ? space + 1 - line : 0;
    g_autoptr(GRegex) artefact = g_regex_new(ARTEFACT, G_REGEX_RAW, 0, NULL);
    bool is_fortran = rk_path_is_fortran(find_file(app, one));
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkDebuggerText *output = rk_answer_as(answer, &rk_debugger_text_schema);
        g_auto(GStrv) lines = g_strsplit(output && !answer->error ? output->text : "", "\n", -1);
        for (char **whole = lines; *whole; whole++) {
            if (g_str_has_prefix(*whole, line) && !strstr(*whole, "***") &&
                !is_artefact(artefact, *whole, start, lines, is_fortran)) {
                g_ptr_array_add(words, rk_text_printable(*whole + start));
            }
        }
    }
}

// Returns the locals and globals of a Python frame, or with an @owner its stored attributes. As for
// a watch, none of the program's code runs.
static GPtrArray *list_python_variables(RkSession *session, const RkSelection *rank,
                                        const char *owner, const char *start)
{
    // A watch must not call globals(), but a lambda has them too.
    g_autofree char *globals = g_strdup_printf(
        "{name: 0 for name in (lambda: 0).__globals__ if name.startswith('%s')}", start);
    g_autoptr(RkVariable) parent = rk_variable_evaluate(session, rank, *owner ? owner : globals);
    GPtrArray *variables = rk_variable_list_parts(session, parent);
    if (!*owner) {
        g_ptr_array_extend_and_steal(variables, rk_variables_list_plain_locals(session, rank));
    }
    return variables;
}

static void add_python_words(RkSession *session, const RkSelection *rank, const char *word,
                             GPtrArray *words)
{
    // What is kept of the word, and in that the owner of an attribute; then the start of the name.
    g_auto(GStrv) parts =
        g_regex_split_simple("^(.*?((?:\\w+(?:\\[[^][]*\\])*\\.)*))(\\w*)$", word, 0, 0);
    if (g_strv_length(parts) < 4) {
        return;
    }
    g_autofree char *owner = g_strndup(parts[2], MAX(strlen(parts[2]), 1) - 1);
    g_autoptr(GPtrArray) variables = list_python_variables(session, rank, owner, parts[3]);
    RK_FOREACH (const RkVariable, variable, variables) {
        // A global's name is in quotes, as any key of a dict is.
        g_auto(GStrv) names =
            g_regex_split_simple(*owner ? "^(\\w+)$" : "^'?(\\w+)'?$", variable->name, 0, 0);
        if (g_strv_length(names) > 1 && !variable->is_rank_group) {
            g_autofree char *whole = g_strconcat(parts[1], names[1], NULL);
            add_word(words, word, whole);
        }
    }
}

// The first of the stopped ranks in focus is asked.
static void add_programs_words(RkSession *session, const char *line, const char *word,
                               GPtrArray *words)
{
    g_autoptr(RkSelection) focus = rk_session_focus(session),
                           stopped = rk_selection_in_state(focus, RK_IS_STOPPED);
    if (stopped->len == 0) {
        return;
    }
    const RkAppRanks *part = &g_array_index(stopped, RkAppRanks, 0);
    g_autoptr(RkRankSet) one = rk_rank_set_new_single(rk_rank_set_next(part->ranks, 0));
    const char *file = find_file(part->app, one);
    // These are the user's own words.
    if (file && g_str_has_suffix(file, ".py") &&
        g_regex_match_simple(TAKES_EXPRESSION, line, G_REGEX_RAW, 0)) {
        g_autoptr(RkSelection) rank = rk_selection_new();
        rk_selection_add(rank, part->app, one);
        add_python_words(session, rank, word, words);
    } else {
        add_gdbs_words(part->app, one, line, words);
    }
}

GPtrArray *rk_session_complete(RkSession *session, const char *line)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    const char *space = strrchr(line, ' '), *word = space ? space + 1 : line;
    // These are the user's own words.
    bool wants_own =
             g_regex_match_simple("^(define|document|show user) \\S*$", line, G_REGEX_RAW, 0),
         wants_command = !space || g_str_has_prefix(line, "help ");
    RK_FOREACH (const RkUserCommand, command, session->script->commands) {
        if (wants_own || wants_command) {
            add_word(words, word, command->name);
        }
    }
    if (space == line + strlen("save") && g_str_has_prefix(line, "save")) {
        add_word(words, word, "session");
        add_word(words, word, "breakpoints");
        add_word(words, word, "tracepoints");
    } else if (wants_command) {
        g_autoptr(GPtrArray) commands = rk_debug_commands_starting_with(word);
        RK_FOREACH (const RkDebugCommand, command, commands) {
            g_ptr_array_add(words, g_strdup(command->name));
        }
    } else if (*word == '$') {
        add_names(session, word, words);
    }
    if (words->len == 0 && *word && g_utf8_validate(line, -1, NULL)) {
        add_programs_words(session, line, word, words);
    }
    return words;
}
