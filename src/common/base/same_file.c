#include "common/base/same_file.h"

#include <glib.h>
#include <string.h>
#include <sys/stat.h>

bool rk_is_one_of_files(const char *path, const char *const *paths)
{
    struct stat file, other;
    bool exists = stat(path, &file) == 0;
    for (; exists && paths && *paths; paths++) {
        if (stat(*paths, &other) == 0 && other.st_dev == file.st_dev &&
            other.st_ino == file.st_ino) {
            return true;
        }
    }
    return false;
}

char **rk_paths_in_words(const char *const *words)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (; words && *words; words++) {
        const char *value = strchr(*words, '=');
        g_strv_builder_add(paths, *words);
        g_strv_builder_add(paths, value ? value + 1 : "");
        g_auto(GStrv) pieces = g_strsplit_set(*words, " \t\n=:,'\"<", -1);
        for (char **piece = pieces; *piece; piece++) {
            g_strv_builder_add(paths, *piece);
        }
    }
    return g_strv_builder_end(paths);
}
