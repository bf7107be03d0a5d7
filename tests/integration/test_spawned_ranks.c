/* Ranks that a Python program starts itself, with real PyTorch, Lightning, accelerate, DeepSpeed
 * and JAX. The quick set has only a stand-in for them. */
#include "support/python.h"
#include "support/steer.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#define RANKS TOOLS "/torch/bin/python -B \"$FIXTURES/spawned_ranks.py\" "
#define LIGHTNING TOOLS "/trainers/bin/python -B \"$FIXTURES/spawned_lightning.py\" "
#define TRAINING " \"$FIXTURES/launched_training.py\" "
#define CLEAN "rm -rf out store; "
#define REPORT "out/report.json"
#define CULPRIT                                                                                    \
    "\"\\(.size) [\\([.verdict.culprits[]?.ranks] | join(\",\"))] \" + (.verdict.culprits[0] | "   \
    "\"\\(.file):\\(.line)\")"

typedef struct {
    const char *name, *launch;
    const char *file, *mark; // Where rank 1 goes wrong.
    unsigned size;
    const char *says;
    unsigned culprit; // If it is not rank 1.
} Case;

static void assert_culprit(const char *report, const Case *self)
{
    g_autofree char *found = jq(report, CULPRIT), *summary = jq(report, ".verdict.summary");
    g_test_message("%s", summary);
    g_autofree char *expected =
        g_strdup_printf("^%u \\[%u\\] .*%s$", self->size, MAX(self->culprit, 1),
                        self->mark ? place(self->file, self->mark) : "");
    assert_matches(found, expected);
    assert_contains(summary, self->says);
}

static void test_failure(gconstpointer data)
{
    const Case *self = data;
    g_autoptr(Output) run = shell(CLEAN "\"$RANKLE\" run --dir out -- %s", self->launch);
    g_test_message("%s", run->err);
    g_assert_cmpint(run->status, !=, 0);
    assert_culprit(REPORT, self);
    shell_ok("test $(ls out/*.json | wc -l) = 1");
}

static void test_hang(gconstpointer data)
{
    const Case *self = data;
    g_autoptr(Output) run = shell(
        CLEAN "\"$RANKLE\" run --dir out --hang-after 20s --on-hang kill -- %s", self->launch);
    g_test_message("%s", run->err);
    assert_culprit(REPORT, self);
}

static bool names_culprit(const Job *job, const Case *self)
{
    g_autoptr(Output) look = shell("\"$RANKLE\" stacks --format json %d >look.json", job->pid);
    g_autofree char *found = jq("look.json", CULPRIT),
                    *summary = jq("look.json", ".verdict.summary");
    g_test_message("%s: %s", found, summary);
    return g_str_has_suffix(found, place(self->file, self->mark)) && strstr(summary, self->says);
}

static void test_stacks(gconstpointer data)
{
    const Case *self = data;
    g_autoptr(Job) job = job_start(CLEAN "exec %s", self->launch);
    job_await_output(job, "ready", 1);
    await(names_culprit(job, self));
    assert_culprit("look.json", self);
    assert_job_unharmed(job);
}

static void test_healthy(gconstpointer how)
{
    g_autoptr(Output) run =
        shell(CLEAN "\"$RANKLE\" run --dir out -- " RANKS "%s nothing", (char *)how);
    g_assert_cmpint(run->status, ==, 0);
    assert_contains(run->out, "total 9\n");
    assert_lacks(run->err, "rankle");
    assert_jq(REPORT, "[.size, .outcome]", "[3,\"finished\"]");
}

static void test_debug(gconstpointer data)
{
    const Case *self = data;
    shell_ok(CLEAN "true");
    g_autoptr(Job) session = steer_start("--timeout 4m -- %s", self->launch);
    const char *where = place(self->file, self->mark);
    assert_steer(session, where, "break %s", where);
    g_autofree char *stop =
        g_strdup_printf("\\[0-%u\\] Breakpoint 1, [^\n]*%s", self->size - 1, where);
    assert_steer(session, stop, "continue");
    assert_steer(session, "\\[0\\] [^\n]*0\n\\[1\\] [^\n]*1\\b", "print %s", self->says);
    g_free(steer(session, "delete"));
    assert_steer(session, "Exited with status 0", "continue");
}

// Without PyTorch, and so in the quick set: what stands in for Process.run() shows nowhere.
static void test_plain_children(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autofree char *launch = g_strdup_printf("%s -B \"$FIXTURES/plain_children.py\" 2>&1", python);
    g_autoptr(Output) alone = shell("%s", launch),
                      run = shell(CLEAN "\"$RANKLE\" run --dir out -- %s", launch);
    assert_contains(alone->out, "ValueError: forkserver");
    g_assert_cmpstr(run->out, ==, alone->out);
    g_assert_cmpint(run->status, ==, 0);
    assert_jq(REPORT, "[.size, .outcome]", "[1,\"finished\"]");
}

#define STAND_IN DEBIAN_PYTHON " -B \"$FIXTURES/spawned_stand_in.py\" "

// The second three ranks are a job of their own.
static void test_stand_in_run(gconstpointer method)
{
    g_autofree char *launch = g_strconcat(STAND_IN, method, NULL);
    test_failure(
        &(Case){method, launch, "spawned_stand_in.py", "raise", 3, "ValueError: bad batch"});
}

static void test_stand_in_debug(gconstpointer method)
{
    g_autoptr(Job) session = steer_start("-- " STAND_IN "%s", (char *)method);
    const char *where = place("spawned_stand_in.py", "work");
    assert_steer(session, where, "break %s", where);
    for (int attempt = 0; attempt < 2; attempt++) {
        g_autofree char *reply = steer(session, "continue");
        assert_matches(reply, "\\[0-2\\] Breakpoint 1, work");
        assert_steer(session, "^\\[0-2\\] [^\n]*True", "print rank == $rank and attempt == %d",
                     attempt);
    }
}

#define SCRIPT "spawned_ranks.py"
#define MODEL "spawned_lightning.py"
#define LAUNCHED "launched_training.py"
#define SEVERAL                                                                                    \
    "mpirun.openmpi -n 2 " TOOLS "/torch/bin/python -B \"$FIXTURES/spawned_by_several.py\" "
#define JAX(what)                                                                                  \
    "mpirun.openmpi -n 3 " TOOLS "/jax/bin/python -B \"$FIXTURES/jax_collective.py\" $PORT " what

static const Case failures[] = {
    {"torch/raise", RANKS "torch raise", SCRIPT, "raise", 3, "ValueError: bad batch"},
    {"torch/early", RANKS "torch raise-early", SCRIPT, "raise", 3, "ValueError: bad batch"},
    {"fork/early", RANKS "fork crash-early", SCRIPT, "crash", 3, "SIGSEGV"},
    {"fork/unnamed", RANKS "fork-unnamed crash", SCRIPT, "crash", 3, "SIGSEGV"},
    {"fork/head", RANKS "fork-head raise", SCRIPT, "raise", 3, "ValueError: bad batch"},
    {"spawn/exit", RANKS "spawn-unnamed exit", SCRIPT, NULL, 3, "status 3"},
    {"forkserver/raise", RANKS "forkserver-unnamed raise", SCRIPT, "raise", 3, "ValueError"},
    {"several", SEVERAL "crash", "spawned_by_several.py", "wrong", 4, "SIGSEGV", 3},
    {"lightning/crash", LIGHTNING "ddp crash", MODEL, "crash", 2, "SIGSEGV"},
    {"lightning/spawn", LIGHTNING "ddp_spawn raise", MODEL, "raise", 2, "ValueError: bad batch"},
    {"accelerate/launch",
     TOOLS "/trainers/bin/accelerate launch --multi_gpu --num_processes 2 --main_process_port "
           "$PORT" TRAINING "launch",
     LAUNCHED, "raise", 2, "ValueError: bad batch"},
    {"accelerate/notebook", TOOLS "/trainers/bin/python -B" TRAINING "notebook", LAUNCHED, "raise",
     2, "ValueError: bad batch"},
    {"deepspeed",
     // conda-forge lacks hjson, which DeepSpeed imports and its launcher does not use.
     "env PYTHONPATH=$(touch hjson.py; pwd) " TOOLS
     "/deepspeed/bin/deepspeed --hostfile $(echo localhost slots=2 >hosts; echo hosts) "
     "--no_ssh_check --num_gpus 2 --master_addr 127.0.0.1 "
     "--master_port $PORT" TRAINING "deepspeed",
     LAUNCHED, "raise", 2, "ValueError: bad batch"},
};

static const Case hangs[] = {
    {"fork", RANKS "fork hang", SCRIPT, "hang", 3, "all_reduce"},
    {"fork/early", RANKS "fork-unnamed hang-early", SCRIPT, "hang", 3, "init_process_group"},
};

static const Case looks[] = {
    {"torch", RANKS "torch hang", SCRIPT, "hang", 3, "all_reduce"},
    {"fork/head", RANKS "fork-head hang", SCRIPT, "hang", 3, "all_reduce"},
    {"forkserver/early", RANKS "forkserver hang-early", SCRIPT, "hang", 3, "init_process_group"},
    {"lightning", LIGHTNING "ddp hang", MODEL, "hang", 2, "rank 0"},
    {"several", SEVERAL "hang", "spawned_by_several.py", "wrong", 4, "barrier", 3},
    {"jax/start", JAX("start"), "jax_collective.py", "away", 3, "jax.distributed.initialize"},
    {"jax/first", JAX("first"), "jax_collective.py", "away", 3, "JAX's"},
    {"jax/sum", JAX("sum"), "jax_collective.py", "away", 3, "JAX's all-reduce"},
    {"jax/large", JAX("large"), "jax_collective.py", "away", 3,
     "JAX's all-reduce at jax_collective.py"},
    {"jax/end", JAX("end"), "jax_collective.py", "away", 3, "jax.distributed.shutdown"},
    {"jax/barrier", JAX("barrier"), "jax_collective.py", "away", 3, "sync_global_devices"},
};

static const Case sessions[] = {
    {"torch", RANKS "torch nothing", SCRIPT, "work", 3, "rank"},
    {"fork", RANKS "fork nothing", SCRIPT, "work", 3, "rank"},
    {"lightning", LIGHTNING "ddp nothing", MODEL, "step", 2, "self.global_rank"},
};

static void add_cases(const char *group, const Case *cases, size_t count, GTestDataFunc test)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = g_strdup_printf("/%s/%s", group, cases[i].name);
        g_test_add_data_func(path, &cases[i], test);
    }
}

static void choose_port(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    g_assert_no_errno(bind(fd, (struct sockaddr *)&address, size));
    g_assert_no_errno(getsockname(fd, (struct sockaddr *)&address, &size));
    close(fd);
    g_autofree char *port = g_strdup_printf("%u", ntohs(address.sin_port));
    g_setenv("PORT", port, true);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_setenv("GLOO_SOCKET_IFNAME", "lo", true);
    python_test_add("plain-children", test_plain_children, NULL);
    static const char *const methods[] = {"fork", "spawn", "forkserver"};
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        g_autofree char *run = g_strconcat("/stand-in/run/", methods[i], NULL),
                        *debug = g_strconcat("/stand-in/debug/", methods[i], NULL);
        g_test_add_data_func(run, methods[i], test_stand_in_run);
        if (i == 0 || g_test_slow()) {
            g_test_add_data_func(debug, methods[i], test_stand_in_debug);
        }
    }
    if (g_test_slow()) {
        choose_port();
        add_cases("failure", failures, G_N_ELEMENTS(failures), test_failure);
        add_cases("hang", hangs, G_N_ELEMENTS(hangs), test_hang);
        add_cases("stacks", looks, G_N_ELEMENTS(looks), test_stacks);
        add_cases("debug", sessions, G_N_ELEMENTS(sessions), test_debug);
        g_test_add_data_func("/healthy/fork", "fork", test_healthy);
        g_test_add_data_func("/healthy/pool", "fork-pool", test_healthy);
    }
    return suite_run();
}
