#include "common/base/error.h"
#include "common/base/shortage.h"
#include "common/base/text.h"
#include "faces/cli/command_table.h"
#include "faces/cli/shortage_hooks.h"
#include "front_end/run/run.h"

#include <locale.h>
#include <stdio.h>

static void print_usage(FILE *stream)
{
    fputs("Usage: rankle COMMAND [OPTION...]\n\n" RK_SLOGAN ".\n\nCommands:\n", stream);
    for (size_t i = 0; rk_commands[i]; i++) {
        if (rk_commands[i]->summary) {
            fprintf(stream, "  %-9s%s\n", rk_commands[i]->name, rk_commands[i]->summary);
        }
    }
    fputs("\n`rankle COMMAND --help` lists a command's options; `rankle --version` gives the "
          "version.\n",
          stream);
}

static const RkCommand *find_command(const char *name)
{
    for (size_t i = 0; rk_commands[i]; i++) {
        if (g_str_equal(name, rk_commands[i]->name)) {
            return rk_commands[i];
        }
    }
    return g_str_equal(name, rk_command_describe.name) ? &rk_command_describe : NULL;
}

static int run_command(char **argv, GError **error)
{
    const RkCommand *command = find_command(argv[0]);
    if (command) {
        return command->run(command, argv, error);
    }
    g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "there is no command '%s'; see `rankle --help`",
                argv[0]);
    return RK_EXIT_UNABLE;
}

static int dispatch(char **argv, GError **error)
{
    if (!argv[0]) {
        print_usage(stderr);
        return RK_EXIT_UNABLE;
    }
    if (g_str_equal(argv[0], "--version")) {
        puts("rankle " RK_VERSION);
        return RK_EXIT_DONE;
    }
    if (!rk_text_matches(argv[0], "help --help -h")) {
        return run_command(argv, error);
    }
    if (argv[1]) {
        return run_command((char *[]){argv[1], "--help", NULL}, error);
    }
    print_usage(stdout);
    return RK_EXIT_DONE;
}

// A message may quote a target, and may have several lines.
static void print_error(const GError *error)
{
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = rk_text_printable(*line);
        fprintf(stderr, "%s%s\n", line == lines ? "rankle: " : "", printable);
    }
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    if (rk_text_matches(argv[1], "run record wrap")) {
        rk_shortage_set_status(RK_EXIT_OWN_FAILURE);
    } else if (rk_text_matches(argv[1], "stacks show doctor")) {
        rk_offer_to_oom_killer(true); // These start no job, which would inherit that.
    }
    rk_shortage_prepare();
    setlocale(LC_CTYPE, "");
    // GLib 2.74 takes locks in its first parse of a number. If another thread holds one, errno is
    // left set, and a good number is refused.
    g_ascii_strtoull("0", NULL, 10);
    g_autoptr(GError) error = NULL;
    int status = dispatch(argv + 1, &error);
    if (error) {
        print_error(error);
    }
    return status;
}
