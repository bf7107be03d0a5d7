#include "faces/cli/command.h"

#include "common/base/duration.h"
#include "common/base/error.h"

enum {
    MAX_COUNT = 1000000,
};

static void list_options(const GOptionEntry *const *tables, GArray *options)
{
    for (; *tables; tables++) {
        for (const GOptionEntry *entry = *tables; entry->long_name; entry++) {
            g_array_append_vals(options, entry, 1);
        }
    }
}

char **rk_command_parse(const RkCommand *command, char **argv, const GOptionEntry *const *tables,
                        GError **error)
{
    return rk_command_parse_with(command, argv, tables, NULL, error);
}

char **rk_command_parse_with(const RkCommand *command, char **argv,
                             const GOptionEntry *const *tables, void *data, GError **error)
{
    if (command->options) {
        list_options(tables, command->options);
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "only the options were asked for");
        return NULL;
    }
    g_autofree char *name = g_strdup_printf("rankle %s", command->name);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_option_context_set_main_group(context, g_option_group_new(NULL, NULL, NULL, data, NULL));
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->description);
    g_option_context_set_strict_posix(context, command->takes_launch);
    for (; *tables; tables++) {
        g_option_context_add_main_entries(context, *tables, NULL);
    }
    // Values are file names to GLib, which would otherwise refuse accents in the C locale.
    char **rest = NULL;
    const GOptionEntry remaining[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &rest},
        {NULL},
    };
    g_option_context_add_main_entries(context, remaining, NULL);
    g_auto(GStrv) copy = g_strdupv(argv);
    g_autoptr(GError) failure = NULL;
    if (!g_option_context_parse_strv(context, &copy, &failure)) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "%s; see `%s --help`", failure->message, name);
        return NULL;
    }
    return rest ? rest : g_new0(char *, 1);
}

bool rk_option_parse_duration(const char *option, const char *text, int64_t *value, GError **error)
{
    if (text && !rk_duration_parse(text, value, error)) {
        g_prefix_error(error, "%s: ", option);
        return false;
    }
    return true;
}

bool rk_option_parse_count(const char *option, const char *text, uint32_t min, uint32_t *value,
                           GError **error)
{
    guint64 number = *value;
    if (text && !g_ascii_string_to_unsigned(text, 10, min, MAX_COUNT, &number, NULL)) {
        return rk_fail(error, RK_ERROR_USAGE, "%s: '%s' is not a whole number from %u to %d",
                       option, text, min, MAX_COUNT);
    }
    *value = number;
    return true;
}
