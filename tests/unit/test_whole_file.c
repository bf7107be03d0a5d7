#include "common/base/scoped.h"
#include "front_end/storage/whole_file.h"
#include "support/shell.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void assert_folder_has(const char *expected)
{
    g_autofree char *listing = shell_output("ls -A pages && cat pages/run.html");
    g_assert_cmpstr(listing, ==, expected);
}

// The limit on a file's size ends the process in the middle of its write.
static void die_while_writing(void)
{
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
        _exit(rk_whole_file_replace("pages/run.html", "a longer text", NULL));
    }
    int status;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_true(WIFSIGNALED(status));
}

static void test_killed(void)
{
    shell_ok("mkdir pages");
    g_assert_true(rk_whole_file_replace("pages/run.html", "old", NULL));
    die_while_writing();
    rk_autofd int nameless = open("pages", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    assert_folder_has(nameless >= 0 ? "run.html\nold" : ".run.html.rankle-part\nrun.html\nold");
    shell_ok("echo half >pages/.run.html.rankle-part");
    g_assert_true(rk_whole_file_replace("pages/run.html", "new", NULL));
    assert_folder_has("run.html\nnew");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/killed", test_killed);
    return suite_run();
}
