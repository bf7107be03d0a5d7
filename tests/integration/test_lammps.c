/* A real application: Debian's LAMMPS is looked at in mid-run, and computes what it would have. */
#include "common/base/scoped.h"
#include "support/look.h"

#include <fcntl.h>
#include <sys/stat.h>

#define LAUNCH "mpirun.openmpi -n 4 lmp -in in.melt -screen none -log "

// Its log is a pipe that holds fewer lines than it has steps, so the test decides when it may end.
enum {
    PIPE_BYTES = 4096,
    N_LOOKS = 3,
};

static bool read_until(int pipe, GString *log, const char *regex)
{
    char bytes[256];
    for (ssize_t size; !g_regex_match_simple(regex, log->str, G_REGEX_MULTILINE, 0);) {
        if ((size = read(pipe, bytes, sizeof bytes)) <= 0) {
            return false;
        }
        g_string_append_len(log, bytes, size);
    }
    return true;
}

static char *list_steps(const char *log)
{
    return shell_output("sed -n '/^ *Step/,/^Loop time/p' %s | grep -E '^ +[0-9]+ '", log);
}

#define FIRST_RANK ".stacks[] | select(.thread == \"main\" and .ranks == \"0\")"

// Without a pause only a thread that sleeps has frames.
static bool is_held_by_log(const Job *job)
{
    look(job, "--no-pause --ranks 0");
    g_autofree char *found = jq(LOOK, FIRST_RANK " | any(.frames[]; .function == \"write\")");
    return g_str_equal(found, "true");
}

// Rank 0 stands still once its log is full, so gdb sees the same moment.
static void assert_agrees_with_gdb(const Job *job)
{
    await(is_held_by_log(job));
    look(job, "--ranks 0");
    g_autofree char *pid = jq(LOOK, FIRST_RANK ".pid");
    g_autofree char *calls =
        shell_output("gdb -nx -batch -p %s -ex 'set width 0' -ex bt | tac "
                     "| sed -nE 's/^#[0-9]+ +0x[0-9a-f]+ in ([^ (]+).* from .*liblammps.*/\\1/p'",
                     pid);
    assert_contains(calls, "LAMMPS_NS::Verlet::run");
    assert_jq(LOOK,
              FIRST_RANK ".frames[] | select(.module | startswith(\"liblammps\")) "
                         "| .function // \"??\"",
              g_strchomp(calls));
}

static void test_melt(void)
{
    shell_ok("sed -E 's/^thermo\\s.*/thermo 1\\nthermo_modify flush yes format float %%20.15g/' "
             "/usr/share/lammps/examples/melt/in.melt >in.melt && " LAUNCH "alone.log");
    g_autofree char *expected = list_steps("alone.log");
    assert_matches(expected, "^ +250 ");

    g_assert_no_errno(mkfifo("pipe", 0600));
    rk_autofd int pipe = open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_assert_no_errno(fcntl(pipe, F_SETPIPE_SZ, PIPE_BYTES));
    g_autoptr(Job) job = job_start(LAUNCH "pipe");
    g_autoptr(GString) log = g_string_new(NULL);
    for (int i = 1; i <= N_LOOKS; i++) {
        g_autofree char *step = g_strdup_printf("^ +%d ", 40 * i);
        await(read_until(pipe, log, step));
        look(job, "");
        assert_jq(LOOK,
                  "[.size, .unreached, ([.stacks[] | select(.thread == \"main\" and any(.frames[]; "
                  ".function == \"LAMMPS_NS::Verlet::run\")).threads] | add)]",
                  "[4,[],4]");
    }
    assert_agrees_with_gdb(job);
    await(read_until(pipe, log, "^Total wall time"));
    release(job);

    g_assert_true(g_file_set_contents("watched.log", log->str, -1, NULL));
    g_autofree char *found = list_steps("watched.log");
    g_assert_cmpstr(found, ==, expected);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/lammps/melt", test_melt);
    return suite_run();
}
