/* describe_command.c: man pages, bash's completion, the reference and the page's types, all made
 * from the program's own tables. */
#include "faces/cli/command_table.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "faces/cli/output.h"
#include "faces/web/web.h"
#include "front_end/commands/command_list.h"

#include <string.h>

// A command's options are known only to the function that runs it. So that function is called in a
// mode in which parsing lists the options, and fails.
static GArray *list_options(const RkCommand *command)
{
    RkCommand probe = *command;
    probe.options = g_array_new(false, false, sizeof(GOptionEntry));
    g_autoptr(GError) refusal = NULL;
    probe.run(&probe, (char *[]){(char *)command->name, NULL}, &refusal);
    return probe.options;
}

static char *spell_option(const GOptionEntry *option)
{
    char brief[] = {'-', option->short_name, ',', ' ', '\0'};
    return g_strconcat(option->short_name ? brief : "", "--", option->long_name,
                       option->arg_description ? " " : NULL, option->arg_description, NULL);
}

// How a document is marked up. The formats take texts that have been escaped.
typedef struct {
    const char *const (*escapes)[2];
    const char *heading, *usage, *paragraph, *list, *item;
} Markup;

static const Markup roff = {
    (const char *const[][2]){
        {"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n", " "}, {NULL}},
    ".SH %s\n",
    ".B \\&%s\n",
    ".PP\n\\&%s\n",
    "",
    ".TP\n.B \\&%s\n\\&%s\n"};
static const Markup markdown = {(const char *const[][2]){{"\n", " "}, {NULL}},
                                "\n## %s\n",
                                "\n    %s\n",
                                "\n%s\n",
                                "\n",
                                "- `%s`: %s\n"};

static void put(GString *out, const Markup *markup, const char *format, const char *first,
                const char *second)
{
    g_autoptr(GString) a = g_string_new(first), b = g_string_new(second);
    for (size_t i = 0; markup->escapes[i][0]; i++) {
        g_string_replace(a, markup->escapes[i][0], markup->escapes[i][1], 0);
        g_string_replace(b, markup->escapes[i][0], markup->escapes[i][1], 0);
    }
    g_string_append_printf(out, format, g_strchomp(a->str), b->str);
}

static void put_usage(GString *out, const Markup *markup, const RkCommand *command)
{
    g_autoptr(GArray) options = list_options(command);
    g_autofree char *usage = g_strdup_printf(
        "rankle %s%s %s", command->name, options->len ? " [OPTION...]" : "", command->arguments);
    put(out, markup, markup->usage, usage, NULL);
    put(out, markup, markup->paragraph, command->description, NULL);
    g_string_append(out, options->len ? markup->list : "");
    RK_FOREACH_VALUE (const GOptionEntry, option, options) {
        g_autofree char *spelling = spell_option(option);
        put(out, markup, markup->item, spelling, option->description);
    }
}

static void put_prompts_commands(GString *out, const Markup *markup)
{
    for (const RkChapter *chapter = rk_debug_chapters; chapter->title; chapter++) {
        g_autofree char *title = g_strconcat("At the prompt: ", chapter->title, NULL);
        put(out, markup, markup->heading, title, NULL);
        g_string_append(out, markup->list);
        for (const RkDebugCommand *command = chapter->commands; command->name; command++) {
            g_autofree char *usage = g_strjoin(" ", command->name, command->usage, NULL),
                            *summary =
                                g_strconcat(command->summary, *command->aliases ? ". Also: " : "",
                                            command->aliases, NULL);
            g_autoptr(GString) forms = g_string_new(usage);
            g_string_replace(forms, "\n", "  or  ", 0);
            put(out, markup, markup->item, forms->str, summary);
        }
    }
}

static void put_reference(GString *out)
{
    g_string_append(out, "# Command reference\n\n`rankle describe reference` makes this page from "
                         "the program's own tables.\n");
    for (const RkCommand *const *command = rk_commands; *command; command++) {
        if ((*command)->summary) {
            g_string_append_printf(out, "\n## rankle %s\n\n%s.\n", (*command)->name,
                                   (*command)->summary);
            put_usage(out, &markdown, *command);
        }
    }
    put_prompts_commands(out, &markdown);
}

static bool write_file(const char *folder, const char *name, const GString *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents(path, text->str, (gssize)text->len, error);
}

static GString *begin_page(const char *name, const char *summary)
{
    GString *page = g_string_new(NULL);
    g_autofree char *capitals = g_ascii_strup(name, -1);
    put(page, &roff, ".TH %s 1 \"\" \"Rankle " RK_VERSION "\"\n.SH NAME\n", capitals, NULL);
    put(page, &roff, "%s \\- %s\n.SH SYNOPSIS\n", name, summary);
    return page;
}

static bool write_man_pages(const char *folder, GError **error)
{
    g_autoptr(GString) index = begin_page("rankle", RK_SLOGAN);
    g_string_append(index, ".B rankle COMMAND [OPTION...]\n.SH COMMANDS\n");
    for (const RkCommand *const *command = rk_commands; *command; command++) {
        if (!(*command)->summary) {
            continue;
        }
        g_autofree char *name = g_strconcat("rankle-", (*command)->name, NULL),
                        *file = g_strconcat(name, ".1", NULL);
        g_autoptr(GString) page = begin_page(name, (*command)->summary);
        put(index, &roff, ".TP\n.BR %s (1)\n%s\n", name, (*command)->summary);
        put_usage(page, &roff, *command);
        if (*command == &rk_command_debug) {
            put_prompts_commands(page, &roff);
        }
        g_string_append(page, ".SH SEE ALSO\n.BR rankle (1)\n");
        if (!write_file(folder, file, page, error)) {
            return false;
        }
    }
    return write_file(folder, "rankle.1", index, error);
}

// Where this completes nothing, bash completes file names.
static void put_completion(GString *out)
{
    g_string_append(
        out,
        "# shellcheck shell=bash\n_rankle() {\n    local words word=${COMP_WORDS[COMP_CWORD]}\n"
        "    COMPREPLY=()\n    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || return 0\n"
        "    ((COMP_CWORD == 1)) || [[ $word == -* ]] || return 0\n    case ${COMP_WORDS[1]} in\n");
    g_autoptr(GString) names = g_string_new(NULL);
    for (const RkCommand *const *command = rk_commands; *command; command++) {
        if (!(*command)->summary) {
            continue;
        }
        g_autoptr(GArray) options = list_options(*command);
        g_string_append_printf(names, "%s ", (*command)->name);
        g_string_append_printf(out, "    %s) words='--help", (*command)->name);
        RK_FOREACH_VALUE (const GOptionEntry, option, options) {
            g_string_append_printf(out, " --%s", option->long_name);
        }
        g_string_append(out, "' ;;\n");
    }
    g_string_append_printf(out,
                           "    esac\n    ((COMP_CWORD > 1)) || words='%s--help --version'\n"
                           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
                           "complete -o default -F _rankle rankle\n",
                           names->str);
}

static int run_describe(const RkCommand *command G_GNUC_UNUSED, char **argv, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    bool ok;
    if (g_strcmp0(argv[1], "reference") == 0) {
        put_reference(out);
        ok = rk_output_write_text(&(RkOutput){0}, out->str, error);
    } else if (g_strcmp0(argv[1], "manual") == 0 && argv[2]) {
        put_completion(out);
        ok = write_file(argv[2], "rankle.bash", out, error) && write_man_pages(argv[2], error);
    } else if (g_strcmp0(argv[1], "messages") == 0 && argv[2]) {
        ok = rk_web_describe_messages(out, error) && write_file(argv[2], "messages.ts", out, error);
    } else {
        ok = rk_fail(error, RK_ERROR_USAGE,
                     "write: rankle describe reference | manual FOLDER | messages FOLDER");
    }
    return ok ? RK_EXIT_DONE : RK_EXIT_UNABLE;
}

const RkCommand rk_command_describe = {.name = "describe", .run = run_describe};
