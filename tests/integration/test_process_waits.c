/* The verdict follows a rank's waits into children, pipes and file locks, names a child that has
 * died, and tells a crash from a hang. */
#include "support/hang_job.h"
#include "support/python.h"
#include "support/survey.h"

#define C_FILE "process_waits.c"
#define PYTHON_FILE "python_workers.py"
#define HANDLERS_FILE "stuck_handlers.c"
#define BUILD(flags, file, name)                                                                   \
    "[ -e " name " ] || gcc -D_GNU_SOURCE -g " flags " \"$FIXTURES/" file "\" -o " name

// Gives "dead-worker: worker SIGSEGV".
#define CHAIN                                                                                      \
    "[.chains[]? | (.fault // \"open\") + \": \" + ([(.links[] | .waits // \"-\"), "               \
    "(.dead | .signal // .status // empty | tostring), .outsider // empty] | join(\" \"))] "       \
    "| join(\", \")"

typedef struct {
    const char *name, *chain;
    const char *mark, *summary; // Of the verdict; NULL if the chain shows no fault.
    bool is_quick;
} Case;

// These are seen by `rankle stacks` alone.
static const Case c_cases[] = {
    {"full-pipe", "cycle: child pipe-write", "full-pipe",
     "waits to write to a full pipe whose read end the main thread has", true},
    {"unclosed", "cycle: child pipe-read", "unclosed", "whose write end the main thread has"},
    {"own-end", "open-end: pipe-read", "own-end", "open only in its own process"},
    {"slow-writer", "open: pipe-read -"},
    {"polled", "open: pipe-read -"},
    {"command", "open: child -"},
    {"command-output", "open: pipe-read -"},
    {"fifo", "open: fifo-open"},
    {"flock-twice", "cycle: file-lock", "flock", "a file lock that it itself holds, on /.*/lock"},
    {"record-lock", "cycle: child file-lock", "record-lock", "lock that the main thread holds",
     true},
    {"ofd-lock", "open: file-lock -"},
    {"dead-writer", "dead-worker: pipe-read SIGSEGV", "dead-writer",
     "child process died of SIGSEGV", true},
    {"slow-poster", "open: worker -", .is_quick = true},
};

static const Case python_cases[] = {
    {"full-pipe fork", "cycle: child pipe-write", "full-pipe", "waits to write to a full pipe"},
    {"captured fork", "open: pipe-read -"},
    {"slow-future fork", "open: worker -"},
};

// A child that has been waited for is known only under `rankle run`.
static const Case c_deaths[] = {
    {"dead-poster", "dead-worker: worker SIGSEGV", "semaphore",
     "died of SIGSEGV at process_waits.c:\\d+"},
    {"aborted-poster", "dead-worker: worker SIGABRT", "semaphore",
     "died of SIGABRT.* for that child is inferred"},
    {"dead-owner", "dead-worker: mutex SIGSEGV", "dead-owner", "waits for a mutex .* died of"},
    {"slow-poster", "open: worker -"},
    {"idle-poster", ""},
    {"unrelated-death", ""},
};

static const Case python_deaths[] = {
    {"pool-crash fork", "dead-worker: worker SIGSEGV", "map", "SIGSEGV at python_workers.py:\\d+"},
    {"pool-crash forkserver", "dead-worker: worker SIGSEGV", "map", "SIGSEGV at python_workers"},
    {"pool-kill spawn", "dead-worker: worker SIGKILL", "map", "died of SIGKILL"},
    {"pool-kill forkserver", "dead-worker: worker SIGKILL", "map", "died of SIGKILL"},
    {"producer-exits fork", "dead-worker: worker 3", "get", "exited with status 3"},
    {"slow-pool fork", "open: worker -"},
    {"slow-pool forkserver", "open: worker -"},
    {"no-producer fork", ""},
};

// These name the signal in place of a chain.
static const Case handler_cases[] = {
    {"locked", "SIGSEGV", "fault", "nothing is mapped at address 0x8", true},
    {"looping", "SIGSEGV", "fault", "nothing is mapped at address 0x8"},
    {"spinning", "SIGFPE", "spinning", "integer division by zero"},
    {"aborted", "SIGABRT", "aborted", "SIGABRT.*may yet go on"},
    {"slow"},
    {"helped", .is_quick = true},
    {"recovered"},
};

static void assert_surveyed(const Job *job, const Case *self, const char *file)
{
    survey_until(job, "", CHAIN, self->chain);
    shell_ok(DEBIAN_PYTHON " \"$TESTS/support/check_schema.py\" report.json");
    if (!self->mark) {
        assert_jq("report.json", ".verdict", "null");
        return;
    }
    shell_ok("mkdir -p out && cp report.json out");
    assert_culprit("0", file, self->mark);
    assert_failure("running deadlock", self->summary);
}

static void test_c(gconstpointer data)
{
    const Case *self = data;
    shell_ok(BUILD("", C_FILE, "waits"));
    g_autoptr(Job) job = survey_start(1, "exec ./waits %s", self->name);
    assert_surveyed(job, self, C_FILE);
}

static void test_python(gconstpointer data)
{
    const Case *self = data;
    g_autoptr(Job) job =
        survey_start(1, "exec " DEBIAN_PYTHON " \"$FIXTURES/" PYTHON_FILE "\" %s", self->name);
    assert_surveyed(job, self, PYTHON_FILE);
}

static void test_outsider(void)
{
    shell_ok(BUILD("", C_FILE, "waits"));
    g_autoptr(Job) holder = survey_start(1, "exec flock -o lock sh -c 'echo ready; exec cat'");
    g_autoptr(Job) job = survey_start(1, "exec ./waits flock-once");
    survey_until(job, "", CHAIN, "open: file-lock flock");
    g_autofree char *pid = g_strdup_printf("%d", holder->pid);
    assert_jq("report.json", ".chains[0].outsider_pid", pid);
}

static void test_ping_pong(void)
{
    shell_ok(BUILD("", C_FILE, "waits"));
    g_autoptr(Job) job = survey_start(1, "exec ./waits ping-pong");
    for (int i = 0; i < 15; i++) {
        survey_save(job, "");
        assert_jq("report.json", "[.verdict, .chains[]?.fault // empty]", "[null]");
    }
}

static void assert_death(const Output *job, const Case *self, const char *file)
{
    assert_hang(job, self->mark ? "likely deadlock" : "likely stall",
                self->mark ? self->summary : "");
    assert_jq("out/report.json", CHAIN, self->chain);
    assert_jq("out/report.json", ".verdict.cause.kind == \"dead-worker\"",
              self->mark ? "true" : "false");
    if (self->mark) {
        assert_culprit("0", file, self->mark);
    }
}

static void test_c_death(gconstpointer data)
{
    const Case *self = data;
    shell_ok(BUILD("", C_FILE, "waits"));
    g_autoptr(Output) job =
        hang_job_run("--hang-after 1s --on-hang kill", "./waits %s", self->name);
    assert_death(job, self, C_FILE);
}

static void test_python_death(gconstpointer data)
{
    const Case *self = data;
    g_autoptr(Output) job = hang_job_run(
        KILL_WHEN_QUIET, DEBIAN_PYTHON " \"$FIXTURES/" PYTHON_FILE "\" %s", self->name);
    assert_death(job, self, PYTHON_FILE);
}

static void test_broken_pool(void)
{
    g_autoptr(Output) job =
        hang_job_run("", DEBIAN_PYTHON " \"$FIXTURES/" PYTHON_FILE "\" broken-pool spawn");
    g_assert_cmpint(job->status, ==, 1);
    assert_failure("exit exception", "A child process died of SIGSEGV at python_workers.py:14");
    assert_jq("out/report.json", ".verdict.cause.kind", "dead-worker");
}

// The command's own frames have no lines.
static void test_command_place(void)
{
    shell_ok(BUILD("", C_FILE, "waits"));
    g_autoptr(Output) job = hang_job_run("--hang-after 1s --on-hang kill", "./waits command");
    assert_hang(job, "likely stall", "waits for its child process \"sleep\" to end");
    assert_culprit("0", C_FILE, "command");
}

static void test_handler(gconstpointer data)
{
    const Case *self = data;
    shell_ok(BUILD("-O0", HANDLERS_FILE, "O0") "; " BUILD("-O2", HANDLERS_FILE, "O2"));
    for (int level = g_test_slow() ? 0 : 2; level <= 2; level += 2) {
        g_autoptr(Job) job = survey_start(1, "exec ./O%d %s", level, self->name);
        if (!self->mark) {
            survey_until(job, "", "any(.stacks[].frames[]; .signal)", "true");
            survey_save(job, "--samples 2 --interval 50ms");
            assert_jq("report.json", ".failures", "null");
            continue;
        }
        survey_until(job, "", ".failures[0].signal", self->chain);
        shell_ok("mkdir -p out && cp report.json out");
        assert_culprit("0", HANDLERS_FILE, self->mark);
        assert_failure("crash signal", self->summary);
    }
}

static void add_cases(const char *group, const Case *cases, size_t count, GTestDataFunc test)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = g_strdelimit(g_strconcat(group, cases[i].name, NULL), " ", '/');
        if (cases[i].is_quick || g_test_slow()) {
            g_test_add_data_func(path, &cases[i], test);
        }
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    add_cases("/c/", c_cases, G_N_ELEMENTS(c_cases), test_c);
    add_cases("/python/", python_cases, G_N_ELEMENTS(python_cases), test_python);
    add_cases("/death/c/", c_deaths, G_N_ELEMENTS(c_deaths), test_c_death);
    add_cases("/death/python/", python_deaths, G_N_ELEMENTS(python_deaths), test_python_death);
    add_cases("/handler/", handler_cases, G_N_ELEMENTS(handler_cases), test_handler);
    if (g_test_slow()) {
        g_test_add_func("/broken-pool", test_broken_pool);
        g_test_add_func("/command-place", test_command_place);
        g_test_add_func("/outsider", test_outsider);
        g_test_add_func("/ping-pong", test_ping_pong);
    }
    return suite_run();
}
