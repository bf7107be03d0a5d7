#include "node/checkers/check_start.h"

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/rank_interface/check_link.h"

#include <string.h>

void rk_check_start_add_options(RkCheckStart *start, const char *options)
{
    g_auto(GStrv) ours = g_strsplit(options, " ", -1);
    for (char **option = ours; *option; option++) {
        size_t length = strcspn(*option, "=");
        bool is_overridden = false;
        for (char **theirs = start->tool_args; *theirs; theirs++) {
            is_overridden |=
                strcspn(*theirs, "=") == length && strncmp(*theirs, *option, length) == 0;
        }
        if (!is_overridden) {
            g_ptr_array_add(start->prefix, g_strdup(*option));
        }
    }
}

void rk_check_start_add_log(RkCheckStart *start, const char *name, const char *ending)
{
    g_autoptr(GString) stem = g_string_new(start->stem);
    g_string_replace(stem, "%", "%%", 0);
    g_ptr_array_add(start->prefix, g_strconcat(name, "=", stem->str, ending, NULL));
    for (char **word = start->tool_args; *word; word++) {
        g_ptr_array_add(start->prefix, g_strdup(*word));
    }
}

void rk_check_start_preload(RkCheckStart *start, const char *library)
{
    // LD_PRELOAD cannot hold a path with a space. Such a folder is in LD_LIBRARY_PATH instead, so
    // the bare name is enough.
    const char *folder = strchr(start->library_folder, ' ') ? "" : start->library_folder;
    g_autofree char *path = g_build_filename(folder, library, NULL);
    g_autofree char *preload =
        g_strjoin(":", path, g_environ_getenv(start->environment, "LD_PRELOAD"), NULL);
    g_autofree char *log = g_strconcat(start->stem, ".log", NULL);
    start->environment = g_environ_setenv(start->environment, "LD_PRELOAD", preload, true);
    start->environment = g_environ_setenv(start->environment, RK_CHECK_LOG_VARIABLE, log, true);
}

bool rk_tool_args_avoid(char **tool_args, const char *patterns, GError **error)
{
    for (char **word = tool_args; *word; word++) {
        if (rk_text_matches(*word, patterns)) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "--tool-args: leave out '%s'; --tool and --dir choose the checker and "
                           "the place of its logs",
                           *word);
        }
    }
    return true;
}
