#include "node/launchers/launch_line.h"

#include "common/base/text.h"
#include "node/launchers/launcher.h"
#include "node/symbols/secrets.h"
#include "node/target/proc.h"

#include <string.h>

#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@%"

enum {
    MAX_LINE_BYTES = 4000, // A report's text has room for 4 KiB.
    MAX_ANCESTORS = 16,
};

// The 512 of `--max-tokens 512` is no secret.
static bool is_secret(const char *name, const char *value)
{
    return value[strspn(value, G_CSET_DIGITS ".")] && rk_string_may_be_secret(name, value);
}

static void append_quoted(GString *line, const char *word)
{
    g_autofree char *quoted =
        !*word || word[strspn(word, PLAIN_CHARACTERS)] ? g_shell_quote(word) : NULL;
    g_string_append(line, quoted ? quoted : word);
}

static void append_word(GString *line, const char *previous, const char *word)
{
    size_t length = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.");
    bool is_setting = word[length] == '=';
    bool is_value = *previous == '-' && !strchr(previous, '=') && *word != '-';
    g_autofree char *name = is_setting ? g_strndup(word, length + 1) : g_strdup("");
    if (is_value && is_secret(previous, word)) {
        g_string_append(line, RK_HIDDEN_TEXT);
    } else if (is_secret(name, word + strlen(name))) {
        g_string_append_printf(line, "%s%s", name, RK_HIDDEN_TEXT);
    } else {
        append_quoted(line, word);
    }
}

const char *rk_launch_line_format(const char *const *words)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; words[i]; i++) {
        append_word(g_string_append(line, i ? " " : ""), i ? words[i - 1] : "", words[i]);
    }
    g_autofree char *valid = g_utf8_make_valid(line->str, -1);
    g_autofree char *shown = rk_text_cut(valid, MAX_LINE_BYTES);
    return rk_text_intern(shown);
}

static const char *read_line(pid_t pid)
{
    size_t length = 0;
    g_autofree char *bytes = rk_proc_read(pid, "cmdline", &length);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    // A program that has rewritten its arguments leaves zeros after them.
    while (length > 0 && !bytes[length - 1]) {
        length--;
    }
    for (size_t at = 0; at < length; at += strlen(bytes + at) + 1) {
        g_ptr_array_add(words, bytes + at);
    }
    g_ptr_array_add(words, NULL);
    return length ? rk_launch_line_format((const char *const *)words->pdata) : NULL;
}

// Returns 0 if there is none, as where a daemon has started the rank.
static pid_t find_launcher(pid_t pid)
{
    RkProcStat stat;
    for (int i = 0; i < MAX_ANCESTORS && rk_proc_stat(pid, &stat); i++, pid = stat.parent) {
        if (rk_program_is_command(stat.name)) {
            return pid;
        }
    }
    return 0;
}

void rk_report_origin_find(RkReportOrigin *origin, pid_t pid, bool has_launcher)
{
    pid_t launcher = has_launcher ? find_launcher(pid) : 0;
    origin->launch = launcher ? read_line(launcher) : NULL;
    origin->command = origin->launch ? NULL : read_line(pid);
}
