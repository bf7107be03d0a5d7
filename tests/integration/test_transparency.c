/* A job behaves under `rankle run` as it does without. */
#include "support/hang_job.h"
#include "support/tmux.h"

#include "node/target/proc.h"

#include <signal.h>

#define BUILD_ORDINARY "cc -w -g -pthread \"$FIXTURES/ordinary.c\" "

// In each, $RUN stands where the user would put Rankle.
static const struct {
    const char *name, *script;
} likenesses[] = {
    {"streams", "printf 'a\\0b\\r\\n' | $RUN sh -c 'od -c; echo err >&2'"},
    {"arguments", "$RUN printf '[%s]' '' 'a b' --dir -- é $'\\xff' | od -c"},
    {"status", "$RUN sh -c 'exit 42'"},
    {"death", "perl -e 'system @ARGV; print $? & 127' $RUN sh -c 'kill -USR2 $$'"},
    {"descriptors", "$RUN ls /proc/self/fd 7</dev/null"},
    {"closed-streams", "$RUN sh -c 'ls /proc/$$/fd >&3' 3>&1 <&- >&- 2>&-"},
    {"early-close", "$RUN sh -c 'exec >&-; read -r line <gate' | { cat; echo >gate; }"},
    {"broken-pipe", "$RUN yes | head -1; echo ${PIPESTATUS[0]}"},
    {"signal-state", "env --ignore-signal=HUP,CHLD --block-signal=USR1 $RUN grep -E "
                     "'^Sig(Blk|Ign)' /proc/self/status"},
    {"limits", "ulimit -Sn 200; umask 027; $RUN sh -c 'ulimit -Sn; umask'"},
    {"script-without-interpreter", "echo 'echo plain' >plain; chmod +x plain; $RUN ./plain"},
    {"mended-faults", "$RUN ./ordinary mend"},
    {"fork-and-exec", "ulimit -c 0; $RUN ./ordinary fork"},
    {"tolerated-failure", "$RUN sh -c './ordinary wrong || echo tolerated'"},
    {"sanitized", BUILD_ORDINARY "-fsanitize=address -o checked; $RUN ./checked mend"},
    // A scan for new ranks must not take one back that is checking for leaks.
    {"sanitized-at-once", BUILD_ORDINARY
     "-fsanitize=address -o checked; seq 40 | xargs -P 10 -I {} $RUN ./checked mend"},
    {"leak-check",
     BUILD_ORDINARY "-fsanitize=address -o checked; ASAN_OPTIONS=exitcode=23 $RUN "
                    "./checked leak 2>&1 | grep SUMMARY; echo ${PIPESTATUS[0]}; rm -rf rankle-*"},
    {"nested", "$RUN $RUN ./ordinary mend"},
};

static void test_likeness(gconstpointer script)
{
    shell_ok("rm -f gate && mkfifo gate");
    g_autoptr(Output) without = shell("RUN=env; %s", (const char *)script);
    g_autoptr(Output) with = shell("RUN=\"$RANKLE run --\"; %s", (const char *)script);
    g_assert_cmpstr(with->err, ==, without->err);
    g_assert_cmpstr(with->out, ==, without->out);
    g_assert_cmpint(with->status, ==, without->status);
    shell_ok("! ls -d rankle-*");
}

static void test_refusals(void)
{
    static const struct {
        const char *arguments;
        int status;
        const char *message;
    } refusals[] = {
        {"-- no-such-program", 127, "cannot run no-such-program: it is not in PATH"},
        {"-- /etc/passwd", 126, "Permission denied"},
        {"", 125, "give the launch line"},
        {"--hang-after soon -- true", 125, "--hang-after"},
        {"--hang-after 0 -- true", 125, "more than 0"},
        {"--on-hang panic -- true", 125, "not report, kill or debug"},
        {"--cores -1 -- true", 125, "--cores"},
        {"--dir /etc/passwd/x -- echo started", 125, "--dir: cannot write"},
        {"--what -- true", 125, "rankle run --help"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_autoptr(Output) run = shell("\"$RANKLE\" run %s", refusals[i].arguments);
        assert_contains(run->err, refusals[i].message);
        g_assert_cmpint(run->status, ==, refusals[i].status);
        g_assert_cmpstr(run->out, ==, "");
    }
}

static void test_signals_come_once(void)
{
    g_autoptr(Job) job = job_start("setsid \"$RANKLE\" run ./ordinary signals");
    pid_t program = hang_job_await_ready(job);
    kill(job->pid, SIGUSR1);
    job_await_output(job, "got USR1", 1);
    kill(-job->pid, SIGUSR1);
    job_await_output(job, "got USR1", 2);
    // Rankle takes signals in turn, so a second USR1 would come before these.
    for (unsigned i = 1; i <= 2; i++) {
        kill(job->pid, SIGINT);
        job_await_output(job, "got INT", i);
    }
    g_assert_cmpint(job_finish(job), ==, 0);
    g_autofree char *output = job_output(job);
    g_autofree char *expected =
        g_strdup_printf("ready %d\ngot USR1\ngot USR1\ngot INT\ngot INT\n", program);
    g_assert_cmpstr(output, ==, expected);
}

static void type_and_await(const char *keys, const char *text)
{
    shell_ok(TMUX "send-keys %s && until " TMUX "capture-pane -pJ | grep '%s'; do sleep 0.02; done",
             keys, text);
}

static void test_terminal(void)
{
    tmux_start("HISTFILE= bash --norc");
    type_and_await("'$RANKLE run ./ordinary echo' Enter", "ready");
    type_and_await("one Enter", "echo: one");
    type_and_await("C-z", "Stopped");
    type_and_await("'fg; echo status $?' Enter", "^$RANKLE run ./ordinary echo");
    type_and_await("two Enter", "echo: two");
    type_and_await("C-c", "\\^C");
    type_and_await("'echo jobs: $(jobs | wc -l)' Enter", "jobs: 0");
    g_autofree char *screen = shell_output(TMUX "capture-pane -pJ \\; kill-server");
    assert_lacks(screen, "rankle:");
}

static void test_ctrl_c_on_job(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Job) job = job_start(
        "setsid env --default-signal \"$RANKLE\" run mpirun.%s -n 3 ./mpi_failures.%s hold", mpi,
        mpi);
    hang_job_await_ready(job);
    kill(-job->pid, SIGINT);
    job_finish(job);
    g_autofree char *output = job_output(job);
    assert_lacks(output, "rankle:");
}

static void check_survival(bool kills_agent)
{
    g_autoptr(Job) job = hang_job_start("", "sh -c './ordinary echo; echo ended with $?'");
    pid_t program = hang_job_await_ready(job);
    pid_t agent = (pid_t)rk_proc_status_number(program, "TracerPid");
    g_assert_cmpint(agent, >, 0);
    kill(kills_agent ? agent : job->pid, SIGKILL);
    await(rk_proc_status_number(program, "TracerPid") == 0);
    if (kills_agent) {
        job_await_output(job, "the job goes on, no longer watched", 1);
    }
    g_assert_cmpint(job_finish(job), ==, kills_agent ? 0 : 128 + SIGKILL);
    job_await_output(job, "ended with 0", 1);
}

static void test_rankle_is_killed(void)
{
    check_survival(false);
}

static void test_agent_is_killed(void)
{
    check_survival(true);
}

static void test_moved_installation(void)
{
    g_autoptr(Output) run = shell("cmake --install \"$BUILD\" --prefix \"$PWD/my tools\" && "
                                  "'my tools/bin/rankle' run --dir out sh -c './ordinary fault'");
    g_assert_cmpint(run->status, ==, 128 + SIGSEGV);
    assert_culprit("0", "ordinary.c", "fault");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    shell_ok(BUILD_ORDINARY "-o ordinary");
    for (size_t i = 0; i < G_N_ELEMENTS(likenesses); i++) {
        g_autofree char *path = g_strconcat("/like/", likenesses[i].name, NULL);
        g_test_add_data_func(path, likenesses[i].script, test_likeness);
    }
    g_test_add_func("/refusals", test_refusals);
    g_test_add_func("/signals-come-once", test_signals_come_once);
    g_test_add_func("/terminal", test_terminal);
    hang_test_add("ctrl-c", QUICK_OPENMPI, test_ctrl_c_on_job, NULL);
    g_test_add_func("/rankle-is-killed", test_rankle_is_killed);
    g_test_add_func("/agent-is-killed", test_agent_is_killed);
    g_test_add_func("/moved-installation", test_moved_installation);
    return suite_run();
}
