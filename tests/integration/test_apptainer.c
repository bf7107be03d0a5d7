/* Ranks under Apptainer, for an ordinary user of the test cluster. The images are made here. */
#include "support/cluster.h"
#include "support/contained.h"
#include "support/python.h"

#define MPIRUN "mpirun.mpich -n 2 "
#define EXEC "apptainer exec "
#define SRUN "srun --mpi=pmi2 --nodes=2 "
#define OLD_ROOT TOOLS "/glibc2.17/x86_64-conda-linux-gnu/sysroot"

static Output *run(const char *launch, const char *scenario)
{
    shell_ok("rm -rf out");
    return login("rankle run --cores 1 --dir out -- %s " CONTAINED_APP " %s", launch, scenario);
}

static void test_deadlock(gconstpointer launch)
{
    g_autoptr(Output) job = run(launch, "deadlock");
    assert_contained_deadlock(job);
}

static void test_crash(gconstpointer launch)
{
    g_autoptr(Output) job = run(launch, "crash");
    assert_contained_crash(job);
    assert_contained_core("\"$RANKLE\"");
}

static void test_debug(gconstpointer launch)
{
    g_autoptr(Output) session =
        login("rankle debug " CONTAINED_SESSION " -- %s " CONTAINED_APP " finish", (char *)launch);
    assert_contained_session(session);
}

// Returns what `rankle stacks` and `rankle debug` say of the parked job.
static char *attach(const char *launch, const char *target)
{
    cluster_launch("%s " CONTAINED_APP " park", launch);
    shell_ok(
        "for _ in {1..600}; do (($(grep -o ready log | wc -l) == 2)) && break; sleep 0.1; done");
    char *text = login_output("rankle stacks %s; rankle debug --batch -ex 'print seed' %s 2>&1; "
                              "kill $(<pid)",
                              target, target);
    cluster_await_idle();
    return text;
}

static void test_attach(gconstpointer launch)
{
    g_autofree char *text = attach(launch, "$(<pid)");
    assert_matches(text, "(?s)2 ranks on .*main  contained.c:\\d+  2  \\[0-1\\].*pause\\(\\); // at"
                         ".*\\[0\\] 20\n\\[1\\] 21");
}

// MPI then takes each process for a job of its own, and waits for no other.
static void test_clean_environment(void)
{
    g_autofree char *text = attach(MPIRUN EXEC "--cleanenv mpich", "$(<pid)");
    assert_matches(text, "the ranks' numbers are unknown.*that you give: \\d+ \\d+$");
    assert_lacks(text, "[0");
    g_autoptr(Output) session = login("rankle debug --batch -ex 'print $rank' -- " MPIRUN EXEC
                                      "--containall mpich " CONTAINED_APP " finish");
    assert_contains(session->out, "[0] 0\n[1] 1\n");
}

static void test_unharmed(void)
{
    static const char *const ways[] = {
        EXEC "mpich",
        EXEC "--containall mpich",
        EXEC "--writable --contain mpich",
        EXEC "--no-mount proc mpich",
        "env APPTAINERENV_LD_PRELOAD= " EXEC "--compat mpich",
        EXEC "preloading",
        EXEC "--no-eval preloading",
        EXEC "--env LD_PRELOAD=libdl.so.2 mpich",
        "env SINGULARITYENV_LD_PRELOAD=libdl.so.2 singularity --quiet exec mpich",
    };
    login_ok("cp -al mpich preloading && cd preloading/.singularity.d/env && "
             "echo 'export LD_PRELOAD=libdl.so.2' >91-environment.sh");
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        // Rankle's library stays in the variable where the container sees its folder.
        const char *command = "sh -c 'echo ${LD_PRELOAD##*rankle-preload.so} | "
                              "{ IFS=: read a b; echo $a$b; }; ls /inside; exit 3'";
        g_autoptr(Output) alone = login("%s %s", ways[i], command);
        g_autoptr(Output) watched = login("rankle run --dir out -- %s %s", ways[i], command);
        g_assert_cmpstr(watched->err, ==, alone->err);
        g_assert_cmpstr(watched->out, ==, alone->out);
        g_assert_cmpint(watched->status, ==, 3);
    }
}

// With --compat, Rankle cannot add its library to those that the image may preload.
static void test_compat(void)
{
    const char *command = "rankle run --dir out -- " EXEC "--compat mpich " MPIRUN CONTAINED_APP;
    shell_ok("rm -rf out");
    g_autoptr(Output) good = login("%s finish", command);
    g_assert_cmpstr(good->err, ==, "");
    g_autoptr(Output) unseen = login("%s crash", command);
    assert_matches(unseen->err, "no rank was watched.*export APPTAINERENV_LD_PRELOAD=");
    g_autoptr(Output) seen = login("APPTAINERENV_LD_PRELOAD= %s crash", command);
    assert_contained_crash(seen);
}

static void test_old_glibc(void)
{
    shell_ok(
        "root=" OLD_ROOT
        "; mkdir -p old/{lib64,etc,proc,sys,dev,tmp} && touch old/etc/{passwd,group} && "
        "cp -L $root/lib64/{ld-linux-x86-64.so.2,libc.so.6,libdl.so.2,libpthread.so.0} old/lib64 "
        "&& "
        "printf 'int main(int n, char **words) {\\nreturn *(volatile int *)0 + n; }' >old.c && "
        "gcc -g --sysroot=$root -B$root/usr/lib64 -L$root/lib64 -L$root/usr/lib64 old.c "
        "-o old/app && rm -rf out");
    g_autoptr(Output) job = login("rankle run --dir out -- " EXEC "--contain old /app");
    assert_failure("crash signal", "SIGSEGV.* at old.c:2");
    assert_jq("out/report.json", ".notes", "[]");
    g_autoptr(Output) session =
        login("rankle debug --batch -ex continue -ex 'print n' -- " EXEC "--contain old /app a b");
    assert_matches(session->out, "(?s)SIGSEGV.*old.c:2.*\\[0\\] 3\n");
}

// The image has Rankle's folder, which is in /tmp, and lacks the libraries of Rankle's program.
static void test_check(void)
{
    static const char *const options[] = {"", "--contain"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autoptr(Output) check = login("rankle check --tool mpi --dir logs -- " MPIRUN EXEC
                                        "%s mpich " CONTAINED_APP " finish 2>&1",
                                        options[i]);
        g_assert_cmpint(check->status, >, 1);
        assert_matches(check->out, "(?s)^(rank . of 2 has 4.\n){2}.*in a container, Rankle's own");
    }
}

// Where /dev/fuse is root's, only root can mount a SIF. After a crash mpirun stands inside, since
// from outside it kills Apptainer and then waits for ever for squashfuse, also without Rankle.
static void test_mounted_sif(void)
{
    shell_ok("rm -rf out");
    const char *as_root = "\"$TESTS/testcluster\" run \"$CLUSTER\" rankle";
    g_autoptr(Output) job = shell("%s run --cores 1 --dir out -- " EXEC
                                  "--userns mpich.sif " MPIRUN CONTAINED_APP " crash",
                                  as_root);
    assert_contained_crash(job);
    assert_contained_core(as_root);
    g_autoptr(Output) session = shell("%s debug " CONTAINED_SESSION " -- " MPIRUN EXEC
                                      "--userns mpich.sif " CONTAINED_APP " finish",
                                      as_root);
    assert_contained_session(session);
}

static void make_images(void)
{
    g_autofree char *path =
        g_strconcat(g_getenv("PATH"), ":" RK_TEST_SOURCE_DIR "/../build-tools/apptainer/bin", NULL);
    g_setenv("PATH", path, true);
    shell_ok(
        "for mpi in mpich openmpi; do \"$FIXTURES/make_image.sh\" root.$mpi $mpi || exit; done");
    login_ok("for mpi in mpich openmpi; do apptainer build --sandbox $mpi root.$mpi || exit; done; "
             "apptainer build --mksquashfs-args '-noD -noF -noI' mpich.sif root.mpich");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    if (!g_test_slow()) {
        return suite_run();
    }
    // Sibling user namespaces may not share memory through /proc.
    g_setenv("UCX_TLS", "tcp,self", true);
    g_setenv("MPIR_CVAR_NOLOCAL", "1", true); // With --contain each rank has its own /dev/shm.
    if (!cluster_start()) {
        return 0;
    }
    // A user namespace gets no /proc of its own while a file of the node's is covered.
    shell_ok("for node in login node{1..4}; do \"$TESTS/testcluster\" on \"$CLUSTER\" $node "
             "umount /proc/sys/kernel/random/boot_id || exit; done");
    make_images();
    g_test_add_data_func("/deadlock/mpirun", MPIRUN EXEC "--contain mpich", test_deadlock);
    g_test_add_data_func("/deadlock/srun", SRUN EXEC "--no-home mpich", test_deadlock);
    g_test_add_data_func("/deadlock/inside",
                         EXEC "--containall openmpi mpirun.openmpi "
                              "--oversubscribe --mca plm isolated -n 2",
                         test_deadlock);
    g_test_add_data_func("/crash/openmpi",
                         "mpirun.openmpi --oversubscribe -n 2 " EXEC "-B $TMPDIR openmpi",
                         test_crash);
    g_test_add_data_func("/crash/srun", SRUN "-K " EXEC "--pid --contain mpich", test_crash);
    g_test_add_data_func("/debug/pid", MPIRUN EXEC "--pid --contain mpich", test_debug);
    g_test_add_data_func("/debug/srun", SRUN EXEC "--contain mpich", test_debug);
    g_test_add_data_func("/debug/inside", EXEC "--cleanenv --unsquash mpich.sif " MPIRUN,
                         test_debug);
    g_test_add_data_func("/attach/mpirun", MPIRUN EXEC "--pid mpich", test_attach);
    g_test_add_data_func("/attach/srun", SRUN EXEC "mpich", test_attach);
    g_test_add_data_func("/attach/inside", EXEC "mpich " MPIRUN, test_attach);
    g_test_add_func("/clean-environment", test_clean_environment);
    g_test_add_func("/unharmed", test_unharmed);
    g_test_add_func("/compat", test_compat);
    g_test_add_func("/old-glibc", test_old_glibc);
    g_test_add_func("/check", test_check);
    g_test_add_func("/mounted-sif", test_mounted_sif);
    return suite_run();
}
