/* `rankle stacks` on core files: the kernel's and gcore's, whole or damaged. */
#include "common/base/scoped.h"
#include "node/target/proc.h"
#include "support/look.h"
#include "support/survey.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define AS_RANK "OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_RANK="
#define BUILD_CHAIN "gcc -g -O2 -o chain " CHAIN_SOURCES

static void read_cores(const char *arguments)
{
    shell_ok("$RANKLE stacks --format json %s >" LOOK, arguments);
}

static void gcore(const char *command, const char *core)
{
    g_autoptr(Job) job = parked(job_start("%s", command), 1);
    shell_ok("gdb -nx -batch -readnever -p %d -ex 'gcore %s'", job->pid, core);
    release(job);
}

// Returns false, and skips the test, if this system does not write cores into the current folder.
static bool kernel_core(const char *command, const char *core)
{
    g_autofree char *pattern = shell_output("cat /proc/sys/kernel/core_pattern");
    if (strpbrk(pattern, "|@/")) {
        g_test_skip("this machine has a kernel.core_pattern that sends cores elsewhere");
        return false;
    }
    shell_ok("mkdir dump");
    g_autoptr(Job) job = job_start("cd dump && ulimit -c unlimited && exec env %s", command);
    if (!strstr(command, " crash")) {
        kill(parked(job, 1)->pid, SIGQUIT);
    }
    // Not job_finish() yet: closing its stdin would let it end by itself.
    siginfo_t end;
    g_assert_no_errno(waitid(P_PID, job->pid, &end, WEXITED | WNOWAIT));
    g_assert_cmpint(end.si_code, ==, CLD_DUMPED);
    shell_ok("mv dump/* %s && rmdir dump", core);
    return true;
}

static void test_gcore(void)
{
    shell_ok(BUILD_CHAIN);
    gcore(AS_RANK "2 ./chain", "chain.core");
    read_cores("chain.core");
    assert_calls(CHAIN);
    assert_jq(LOOK, "[.size, .stacks[].ranks, .stacks[].thread, .unreached[].ranks, .failures]",
              "[4,\"2\",\"main\",\"0-1,3\",null]");
}

static void test_crash(void)
{
    build_once("odd_stacks");
    if (!kernel_core(AS_RANK "1 ../odd_stacks crash", "crash.core")) {
        return;
    }
    read_cores("crash.core");
    assert_calls("main > fault");
    assert_jq(LOOK, ".failures | map([.rank, .signal, .address])", "[[1,\"SIGSEGV\",\"0x8\"]]");
    assert_jq(LOOK, ".verdict.culprits | map([.ranks, .source])",
              "[[\"1\",\"return *(int *)nowhere;\"]]");
}

static void test_overflow(void)
{
    build_once("odd_stacks");
    if (!kernel_core("prlimit --stack=1048576 ../odd_stacks crash-overflow", "overflow.core")) {
        return;
    }
    read_cores("overflow.core");
    assert_jq_matches(LOOK, CALLS_OF(".stacks[0]"), "^main > overflow( > descend){1,2}$");
    assert_jq_matches(LOOK, ".verdict | .kind + \": \" + .summary",
                      "^stack-overflow: .*it needs 1.0 MiB; SIGSEGV.*odd_stacks.c");
}

// A core must give the very frames that the live process gives.
static void test_like_live(gconstpointer command)
{
    build_once("odd_stacks");
    build_once("odd_states");
    const char *frames = "[.stacks[] | [.threads, .frames, .note]]";
    g_autoptr(Job) job = parked(job_start("./%s", (const char *)command), 1);
    look(job, "");
    release(job);
    g_autofree char *live = jq(LOOK, frames);
    assert_contains(live, "park");

    g_autofree char *path = g_strconcat("$SCRATCH/", command, NULL);
    gcore(path, "like.core");
    read_cores("like.core");
    assert_jq(LOOK, frames, live);
    if (kernel_core(path, "like.core")) {
        read_cores("like.core");
        assert_jq(LOOK, frames, live);
    }
}

static void test_folder(void)
{
    build_once("odd_stacks");
    shell_ok(BUILD_CHAIN " && mkdir cores && echo text >cores/core.txt && mkfifo cores/core.pipe");
    gcore(AS_RANK "3 ./chain", "cores/a");
    gcore(AS_RANK "1 ./odd_stacks handler", "cores/b");
    if (!kernel_core(AS_RANK "0 ../chain", "cores/c")) {
        return;
    }
    read_cores("cores");
    assert_jq(LOOK, "[.stacks[].ranks, .unreached[].ranks]", "[\"1\",\"0,3\",\"2\"]");
    assert_jq(LOOK, CALLS_OF(".stacks[1]"), CHAIN);

    read_cores("--ranks 1 cores/a cores/b");
    assert_jq(LOOK, "[.stacks[].ranks, .unreached]", "[\"1\",[]]");

    shell_ok("truncate -s 100 cores/b");
    read_cores("cores");
    assert_jq(LOOK, "[.stacks[].ranks, .unreached[].ranks]", "[\"0,3\",\"1-2\"]");
    assert_jq_matches(LOOK, NOTES, "cores/b is truncated");
}

static bool has_started_ranks(const Job *job)
{
    g_autoptr(Output) output = shell("$RANKLE stacks %d", job->pid);
    return output->status == 0;
}

// The cores of a real job give the verdict that the job itself gives.
static void test_mpi_job(gconstpointer data)
{
    const char *mpi = data;
    const char *verdict = ".verdict.culprits | map([.ranks, .line])", *culprit = "[[\"2\",28]]";
    shell_ok("rm -rf job && mkdir job && mpicc.%s -g -o beads $TESTS/cases/skipped-allreduce/*.c",
             mpi);
    g_autoptr(Job) job = job_start("mpirun.%s -n 4 ./beads", mpi);
    await(has_started_ranks(job));
    survey_until(job, "", verdict, culprit);
    g_autoptr(GArray) tree = list_process_tree(job->pid);
    g_autoptr(GString) commands = g_string_new(NULL);
    RK_FOREACH_VALUE (const pid_t, pid, tree) {
        g_autofree char *name = rk_proc_read_line(*pid, "comm");
        if (g_strcmp0(name, "beads") == 0) {
            g_string_append_printf(commands, " -ex 'attach %d' -ex 'gcore job/core.%d' -ex detach",
                                   *pid, *pid);
        }
    }
    shell_ok("gdb -nx -batch -readnever -ex 'set auto-solib-add off' %s", commands->str);
    g_clear_pointer(&job, job_free);
    read_cores("job");
    assert_jq(LOOK, verdict, culprit);
    assert_jq(LOOK, "[.size, .unreached, .notes]", "[4,[],[]]");
}

static void test_truncated(void)
{
    shell_ok(BUILD_CHAIN);
    if (!kernel_core("../chain", "cut.core")) {
        return;
    }
    // The registers come first and the stack last, so the innermost frame survives.
    shell_ok("truncate -s $(($(stat -c %%s cut.core) / 2)) cut.core");
    read_cores("cut.core");
    assert_jq_matches(LOOK, ".stacks[0].frames[-1].function", "read|cancel");
    assert_jq_matches(LOOK, NOTES, "cut.core is truncated \\(.* of .*\\); check `ulimit -c`");
    assert_jq_matches(LOOK, ".stacks[0].note", "not in the core");

    g_autoptr(Output) output = shell("truncate -s 1000 cut.core && $RANKLE stacks cut.core");
    g_assert_cmpint(output->status, ==, 2);
    assert_matches(output->err, "cut.core is truncated.*no thread's registers");
}

static void test_truncated_gcore(void)
{
    shell_ok(BUILD_CHAIN);
    gcore("./chain", "cut.core");
    shell_ok("truncate -s -64 cut.core"); // Only section headers, which no reader needs.
    read_cores("cut.core");
    assert_calls(CHAIN);

    // Some versions of gdb write the registers last.
    g_autoptr(Output) output = shell("truncate -s 100000 cut.core && $RANKLE stacks cut.core 2>&1");
    g_assert_true(output->status == 0 || output->status == 2);
    assert_contains(output->out, "cut.core is truncated");
}

static void assert_unnamed(const char *reason)
{
    read_cores("kept/core");
    assert_jq(LOOK, CALLS_OF(".stacks[0]"), "");
    assert_jq_matches(LOOK, ".stacks[0].frames[-1].function", "read|cancel");
    assert_jq_matches(LOOK, NOTES, reason);
}

static void test_lost_program(gconstpointer flags)
{
    shell_ok("rm -rf kept && mkdir kept && " BUILD_CHAIN " %s", (const char *)flags);
    gcore("./chain", "kept/core");
    shell_ok("mv chain original");
    assert_unnamed("/chain is missing.*--program");

    shell_ok("gcc -g -O0 -o chain " CHAIN_SOURCES " %s", (const char *)flags);
    assert_unnamed("/chain does not match the build that the core is from");

    read_cores("--program original kept/core");
    assert_calls(CHAIN);
    shell_ok("mv original kept/chain");
    read_cores("kept/core");
    assert_calls(CHAIN);
}

static void test_no_core(void)
{
    g_autoptr(Output) output = shell("touch empty; for file in empty /bin/true; do "
                                     "$RANKLE stacks $file; echo $?; done 2>&1");
    assert_matches(output->out, "empty is not a core file.*\n2\n.*true is not a core file.*\n2$");
}

// Overwrites a few words of @original, mostly in its headers and notes, and saves it as @path.
static void write_damaged(GBytes *original, const char *path, GRand *random)
{
    size_t size;
    const Elf64_Ehdr *header = g_bytes_get_data(original, &size);
    const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);
    g_autofree char *bytes = g_memdup2(header, size);
    for (int count = g_rand_int_range(random, 1, 60); count > 0; count--) {
        const Elf64_Phdr *segment = &segments[g_rand_int_range(random, 0, header->e_phnum)];
        const uint64_t places[][2] = {
            {EI_NIDENT + 4, header->e_phnum * sizeof *segments},
            {segments[0].p_offset, MIN(segments[0].p_filesz, 4096)},
            {segment->p_offset, 1024},
            {segment->p_offset + segment->p_filesz - 8192, 8192},
            {0, size},
            {0, size},
        };
        const uint64_t *place = places[g_rand_int_range(random, 0, G_N_ELEMENTS(places))];
        const uint32_t values[] = {0, UINT32_MAX, g_rand_int(random), g_rand_int(random) % 256};
        size_t at = (place[0] + g_rand_int(random) % MAX(place[1], 1)) % (size - 4);
        memcpy(bytes + at, &values[g_rand_int_range(random, 0, 4)], g_rand_int_range(random, 1, 5));
    }
    size = g_rand_int_range(random, 0, 10) ? size : g_rand_int(random) % size;
    g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size, 0, 0644, NULL));
}

static void assert_survives_damage(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    g_autoptr(GBytes) mapped = g_mapped_file_get_bytes(file);
    g_autoptr(GBytes) original =
        g_bytes_new(g_bytes_get_data(mapped, NULL), g_bytes_get_size(mapped));
    int n_read = 0;
    for (int seed = 0; seed < (g_test_slow() ? 1000 : 15); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        write_damaged(original, path, random);
        g_autoptr(Output) output = shell("$RANKLE stacks damaged.core");
        bool is_refused = output->status == 2 && strstr(output->err, "damaged.core");
        if (!is_refused && (output->status != 0 || *output->err)) {
            g_error("seed %d: status %d:\n%s", seed, output->status, output->err);
        }
        n_read += !is_refused;
    }
    g_assert_cmpint(n_read, >, 0);
}

static void test_damaged_gcore(void)
{
    build_once("odd_stacks");
    gcore(AS_RANK "1 ./odd_stacks vdso", "damaged.core");
    assert_survives_damage("damaged.core");
}

// With the program gone, its image in the core is read too.
static void test_damaged_kernel_core(void)
{
    shell_ok(BUILD_CHAIN);
    if (kernel_core(AS_RANK "1 ../chain", "damaged.core")) {
        shell_ok("rm chain");
        assert_survives_damage("damaged.core");
    }
}

static void test_damaged_program(void)
{
    shell_ok(BUILD_CHAIN);
    gcore("./chain", "damaged.core");
    assert_survives_damage("chain");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/cores/gcore", test_gcore);
    g_test_add_func("/cores/crash", test_crash);
    g_test_add_func("/cores/overflow", test_overflow);
    g_test_add_data_func("/cores/like-live/threads", "odd_states few-threads", test_like_live);
    g_test_add_data_func("/cores/like-live/vdso", "odd_stacks vdso", test_like_live);
    if (g_test_slow()) {
        g_test_add_data_func("/cores/like-live/alternate", "odd_stacks alternate", test_like_live);
        g_test_add_data_func("/cores/like-live/deep", "odd_stacks deep", test_like_live);
        g_test_add_data_func("/cores/mpi-job/mpich", "mpich", test_mpi_job);
        g_test_add_data_func("/cores/lost-program-no-build-id", "-Wl,--build-id=none",
                             test_lost_program);
    }
    g_test_add_func("/cores/folder", test_folder);
    g_test_add_data_func("/cores/mpi-job/openmpi", "openmpi", test_mpi_job);
    g_test_add_func("/cores/truncated", test_truncated);
    g_test_add_func("/cores/truncated-gcore", test_truncated_gcore);
    g_test_add_data_func("/cores/lost-program", "", test_lost_program);
    g_test_add_func("/cores/no-core", test_no_core);
    g_test_add_func("/cores/damaged/gcore", test_damaged_gcore);
    g_test_add_func("/cores/damaged/kernel", test_damaged_kernel_core);
    g_test_add_func("/cores/damaged/program", test_damaged_program);
    return suite_run();
}
