#include "faces/cli/prompt.h"

#include "common/base/scoped.h"
#include "front_end/commands/completion.h"
#include "front_end/session/comparison_state.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/script_state.h"
#include "front_end/session/session_wait.h"
#include "front_end/session/sets.h"
#include "front_end/session/waits.h"

#include <histedit.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <wchar.h>

enum {
    HISTORY_LINES = 1000,
    MAX_COMPLETIONS = 60,
    MAX_STATE_CHARS = 16,
};

typedef struct {
    RkConsole *console;
    EditLine *editor;
    bool is_shown; // The prompt is on the screen.
} Prompt;

static Prompt *find_prompt(EditLine *editor)
{
    Prompt *prompt = NULL;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return prompt;
}

// Returns "0-2 stopped, 3 running" for the focus, or NULL if there is no application.
static char *describe_state(const RkSession *session)
{
    static const RkRunState states[] = {RK_STOPPED, RK_RUNNING, RK_ENDED, RK_RELEASED, RK_LOST};
    if (rk_comparison_state_is_in_block(session->comparing) ||
        rk_script_state_is_in_block(session->script)) {
        return g_strdup("until `end`");
    }
    g_autoptr(RkSelection) focus = rk_session_focus(session);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        g_autoptr(RkSelection) some = rk_selection_in_state(focus, rk_states_of(states[i]));
        g_autofree char *ranks = rk_selection_format(some, session->apps->len > 1, MAX_STATE_CHARS);
        if (*ranks) {
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", ranks,
                                   rk_run_state_name(states[i]));
        }
    }
    return g_string_free(text, text->len == 0);
}

static char *format_prompt(EditLine *editor)
{
    Prompt *prompt = find_prompt(editor);
    g_autofree char *state = describe_state(prompt->console->session);
    g_autofree char *text =
        g_strdup_printf("rankle%s%s%s> ", state ? " [" : "", state ? state : "", state ? "]" : "");
    // libedit may still hold the text from the call before.
    return (char *)g_intern_string(text);
}

static void erase_prompt(void *data)
{
    Prompt *prompt = data;
    (void)fputs(prompt->is_shown ? "\r\033[J" : "", stdout);
    prompt->is_shown = false;
}

static void show_events(Prompt *prompt)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_gather_events(prompt->console->session, answers);
    rk_console_show(prompt->console, answers);
}

// Halts what runs, and drops what has been typed.
static void take_interruption(Prompt *prompt)
{
    RkSession *session = prompt->console->session;
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    el_cursor(prompt->editor, INT_MAX / 2);
    const LineInfoW *line = el_wline(prompt->editor);
    el_wdeletestr(prompt->editor, (int)(line->lastchar - line->buffer));
    (void)fputs("^C\n", stdout);
    prompt->is_shown = false;
    rk_script_state_drop_block(session->script);
    rk_halt_ranks(session, all);
}

static bool await_key(Prompt *prompt)
{
    RkSession *session = prompt->console->session;
    int64_t deadline_us = RK_NO_DEADLINE;
    for (bool has_key = false; !has_key && !session->is_over;) {
        has_key = rk_session_wait_for_fd(session, STDIN_FILENO, deadline_us);
        if (session->is_interrupted) {
            take_interruption(prompt);
        }
        deadline_us = has_key ? 0 : rk_console_serve_hits(prompt->console);
        show_events(prompt);
        if (!prompt->is_shown) {
            el_set(prompt->editor, EL_REFRESH);
            prompt->is_shown = true;
        }
    }
    return !session->is_over;
}

static int read_key(EditLine *editor, wchar_t *key)
{
    Prompt *prompt = find_prompt(editor);
    prompt->is_shown = true;
    mbstate_t state = {0};
    for (char byte; await_key(prompt) && read(STDIN_FILENO, &byte, 1) == 1;) {
        size_t result = mbrtowc(key, &byte, 1, &state);
        if (result <= 1) {
            return 1;
        }
        state = result == (size_t)-1 ? (mbstate_t){0} : state;
    }
    return 0;
}

static unsigned char complete(EditLine *editor, int key G_GNUC_UNUSED)
{
    const LineInfo *line = el_line(editor);
    g_autofree char *typed = g_strndup(line->buffer, line->cursor - line->buffer);
    g_autoptr(GPtrArray) words = rk_session_complete(find_prompt(editor)->console->session, typed);
    if (words->len == 0) {
        return CC_ERROR;
    }
    const char *space = strrchr(typed, ' '), *first = words->pdata[0];
    size_t known = strlen(space ? space + 1 : typed), common = strlen(first);
    RK_FOREACH (const char, word, words) {
        while (strncmp(word, first, common) != 0) {
            common--;
        }
    }
    if (common > known || words->len == 1) {
        g_autofree char *more =
            g_strdup_printf("%.*s%s", (int)(MAX(common, known) - known), first + MIN(known, common),
                            words->len == 1 ? " " : "");
        el_insertstr(editor, more);
        return CC_REFRESH;
    }
    for (size_t i = 0; i < MIN(words->len, MAX_COMPLETIONS); i++) {
        printf("%s%s", i ? "  " : "\n", (char *)words->pdata[i]);
    }
    puts(words->len > MAX_COMPLETIONS ? "  ..." : "");
    return CC_REDISPLAY;
}

static char *find_history(void)
{
    g_autofree char *folder = g_build_filename(g_get_user_data_dir(), "rankle", NULL);
    g_mkdir_with_parents(folder, S_IRWXU);
    return g_build_filename(folder, "history", NULL);
}

void rk_prompt_run(RkConsole *console)
{
    Prompt prompt = {console, el_init("rankle", stdin, stdout, stderr)};
    History *past = history_init();
    HistEvent event;
    g_autofree char *path = find_history();
    history(past, &event, H_SETSIZE, HISTORY_LINES);
    history(past, &event, H_SETUNIQUE, true);
    history(past, &event, H_LOAD, path);
    el_set(prompt.editor, EL_CLIENTDATA, &prompt);
    el_set(prompt.editor, EL_EDITOR, "emacs");
    el_set(prompt.editor, EL_SIGNAL, true);
    el_set(prompt.editor, EL_HIST, history, past);
    el_set(prompt.editor, EL_PROMPT, format_prompt);
    el_set(prompt.editor, EL_GETCFN, read_key);
    // el_set would leak wide copies of the two texts.
    el_wset(prompt.editor, EL_ADDFN, L"complete", L"Complete a word", complete);
    el_set(prompt.editor, EL_BIND, "^I", "complete", NULL);
    el_set(prompt.editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_source(prompt.editor, NULL);
    console->make_room = erase_prompt;
    console->data = &prompt;
    for (const char *typed;
         !console->session->is_over && (typed = el_gets(prompt.editor, &(int){0}));) {
        prompt.is_shown = false;
        g_autofree char *line = g_strstrip(g_strdup(typed));
        if (*line) {
            history(past, &event, H_ENTER, line);
            history(past, &event, H_SAVE, path);
        }
        if (*line || console->repeated) {
            rk_console_run(console, *line ? line : console->repeated);
        }
    }
    (void)fputs(prompt.is_shown ? "\n" : "", stdout);
    console->make_room = NULL;
    el_end(prompt.editor);
    history_end(past);
}

void rk_prompt_run_plainly(RkConsole *console)
{
    RkSession *session = console->session;
    g_autoptr(GString) line = g_string_new(NULL);
    int64_t deadline_us = RK_NO_DEADLINE;
    for (bool is_open = true; is_open && !session->is_over;) {
        char byte = '\0';
        if (rk_session_wait_for_fd(session, STDIN_FILENO, deadline_us)) {
            is_open = read(STDIN_FILENO, &byte, 1) == 1;
            g_string_append_c(line, byte);
        } else {
            deadline_us = rk_console_serve_hits(console);
        }
        if (session->is_interrupted) {
            rk_session_quit(session);
        }
        if (byte == '\n' || !is_open) {
            if (*g_strstrip(line->str)) {
                rk_console_run(console, line->str);
            }
            g_string_truncate(line, 0);
        }
    }
    rk_console_finish(console);
}
