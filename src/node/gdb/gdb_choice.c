#include "node/gdb/gdb_choice.h"

#include "common/base/own_library.h"
#include "common/base/task.h"
#include "common/base/text.h"
#include "node/launchers/child.h"

#include <string.h>

#define OWN_GDB "gdb/bin/gdb"
#define PATIENCE_US (20 * G_TIME_SPAN_SECOND)

// Returns NULL if the installation has none.
static const char *find_own(void)
{
    g_autofree char *folder = rk_own_library_find_folder(OWN_GDB, NULL);
    return folder ? rk_text_intern_printf("%s/" OWN_GDB, folder) : NULL;
}

// Python is used and not only asked for, since a gdb starts without it if PYTHONHOME or PYTHONPATH
// is meant for another Python. The last command makes the status 0.
static RkGdbFlaw try_gdb(const char *path, uint32_t *version)
{
    g_autofree char *output =
        rk_child_run((char *[]){(char *)path, "-nx", "-batch", "-ex", "output $_gdb_major", "-ex",
                                "python import gdb.printing, typing; print(' Python works')", "-ex",
                                "echo", NULL},
                     PATIENCE_US, NULL);
    *version = output ? (uint32_t)g_ascii_strtoull(output, NULL, 10) : 0;
    if (!output || *version < RK_OLDEST_GDB) {
        return RK_GDB_UNUSABLE;
    }
    if (!strstr(output, "Python works")) {
        return RK_GDB_WITHOUT_PYTHON;
    }
    return *version < RK_FULL_GDB ? RK_GDB_OLD : RK_GDB_FLAWLESS;
}

RkGdbChoice rk_gdb_choose(void)
{
    g_autofree char *path = g_find_program_in_path("gdb");
    RkGdbChoice choice = {.site_path = path ? rk_text_intern(path) : NULL};
    choice.site_flaw = path ? try_gdb(path, &choice.site_version) : RK_GDB_MISSING;
    choice.own_path = choice.site_flaw == RK_GDB_FLAWLESS ? NULL : find_own();
    return choice;
}

const char *rk_gdb_default_program(void)
{
    static const char *chosen;
    if (chosen) {
        return chosen;
    }
    const char *own = find_own() ? rk_gdb_choose().own_path : NULL, *program = own ? own : "gdb";
    // A trial that was broken off shows nothing.
    chosen = rk_task_is_cancelled() ? NULL : program;
    return program;
}

bool rk_gdb_is_own(const char *program)
{
    return g_strcmp0(program, find_own()) == 0;
}
