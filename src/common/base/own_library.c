#include "common/base/own_library.h"

#include "common/base/error.h"

#include <unistd.h>

// Relative to the program, so that an installation can be moved.
char *rk_own_library_find_folder(const char *name, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self) {
        return NULL;
    }
    g_autofree char *bin = g_path_get_dirname(self);
    g_autofree char *installed = g_canonicalize_filename(RK_PRELOAD_FOLDER, bin);
    for (char **folder = (char *[]){bin, installed, NULL}; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        if (access(path, R_OK) == 0) {
            return g_strdup(*folder);
        }
    }
    g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM,
                "%s is neither in %s nor in %s; install it with the program", name, bin, installed);
    return NULL;
}
