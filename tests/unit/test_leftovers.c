#include "common/base/leftovers.h"

#include <glib/gstdio.h>
#include <sys/wait.h>

static char *make_file(const char *folder, const char *prefix, pid_t pid)
{
    g_autofree char *name = rk_leftover_make_template(prefix, pid);
    char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_close(g_mkstemp(path), NULL));
    return path;
}

static void test_only_of_ended_processes(void)
{
    pid_t ended = fork();
    if (ended == 0) {
        _exit(0);
    }
    g_assert_cmpint(waitpid(ended, NULL, 0), ==, ended);
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *left = make_file(folder, "ours-", ended),
                    *needed = make_file(folder, "ours-", getpid()),
                    *of_other_host = make_file(folder, "ours-0123456789ab-", ended);
    g_autoptr(GPtrArray) paths = rk_leftovers_list(folder, "ours-");
    g_assert_cmpuint(paths->len, ==, 1);
    g_assert_cmpstr(paths->pdata[0], ==, left);
    g_assert_cmpint(unlink(left) | unlink(needed) | unlink(of_other_host) | rmdir(folder), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/only-of-ended-processes", test_only_of_ended_processes);
    return g_test_run();
}
