/* Finding the ranks: real launchers, and stand-ins that set the documented variables of others. */
#include "support/python.h"
#include "support/survey.h"

// Gives "0=0 1=1" if the ranks that Rankle found are the ones that numbered.c says they are.
#define NUMBERS_OF(selection)                                                                      \
    "[.stacks[] | select(" selection ") | .ranks + \"=\" + (.frames | "                            \
    "map(select(.function == \"descend\")) | length - 1 | tostring)] | sort | join(\" \")"

static void assert_found(const char *launcher_and_size, const char *numbers)
{
    assert_jq("report.json", "\"\\(.launcher) \\(.size)\"", launcher_and_size);
    assert_jq("report.json", NUMBERS_OF(".child | not"), numbers);
}

static void assert_refused(const Output *output, const char *regex)
{
    g_assert_cmpint(output->status, ==, 2);
    assert_matches(output->err, regex);
}

static const char *rank_variable(const char *mpi)
{
    return g_str_equal(mpi, "mpich") ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK";
}

static const char *two_ranks_of(const char *mpi)
{
    return g_str_equal(mpi, "mpich") ? "MPICH 2" : "Open MPI 2";
}

static void test_mpirun(gconstpointer mpi)
{
    g_autoptr(Job) job =
        survey_start(2, "mpirun.%s -n 2 ./numbered %s", (char *)mpi, rank_variable(mpi));
    survey_save(job, "");
    assert_found(two_ranks_of(mpi), "0=0 1=1");
    assert_jq("report.json", "[.hosts[], .unreached]", "[\"0-1\",[]]");
}

// A wait for a lock, as GLib sets up its first parse of a number, leaves errno so.
static void test_stale_errno(void)
{
    shell_ok("gcc -D_GNU_SOURCE -shared -fPIC -x c - -o errno.so <<'END'\n"
             "#include <dlfcn.h>\n"
             "#include <errno.h>\n"
             "void *newlocale(int mask, const char *name, void *base) {\n"
             "    void *(*next)(int, const char *, void *) = dlsym(RTLD_NEXT, \"newlocale\");\n"
             "    void *locale = next(mask, name, base);\n"
             "    errno = EAGAIN;\n"
             "    return locale;\n"
             "}\n"
             "END");
    g_autoptr(Job) job = survey_start(2, "mpirun.openmpi -n 2 ./numbered OMPI_COMM_WORLD_RANK");
    shell_ok("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$PWD/errno.so "
             "\"$RANKLE\" stacks %d --format json -o report.json",
             job->pid);
    assert_found("Open MPI 2", "0=0 1=1");
}

static void test_wrappers_and_children(gconstpointer mpi)
{
    g_autoptr(Job) job =
        survey_start(4,
                     "timeout 100 mpirun.%s -n 2 bash -c 'export RANK=$%s WORLD_SIZE=2;"
                     " tail -f /dev/null | nice ./numbered RANK fork | sed -u s/^/=/' | cat",
                     (char *)mpi, rank_variable(mpi));
    survey_save(job, "");
    assert_found(two_ranks_of(mpi), "0=0 1=1");
    assert_jq("report.json", NUMBERS_OF(".child"), "0=0 1=1");
    g_autofree char *text = survey(job, "");
    assert_matches(text, "child process numbered +2  \\[0-1\\]$");
}

static void test_mpmd(gconstpointer mpi)
{
    shell_ok("cp -f numbered ocean");
    g_autoptr(Job) job = survey_start(2, "mpirun.%s -n 1 ./numbered %s : -n 1 ./ocean %s",
                                      (char *)mpi, rank_variable(mpi), rank_variable(mpi));
    survey_save(job, "");
    assert_found(two_ranks_of(mpi), "0=0 1=1");
    g_autofree char *text = survey(job, "");
    assert_matches(text, "program numbered +1  \\[0\\]\n(.*\n)+.*program ocean +1  \\[1\\]$");
}

// The program has a launcher's or a filter's name, or runs under a wrapper that no table lists.
static void test_program_is_told_by_its_mpi(void)
{
    shell_ok("mpicc.mpich -g -Wl,--no-as-needed $FIXTURES/numbered.c -o flux && cp flux sort");
    static const char *const commands[] = {
        "./flux PMI_RANK",
        "sh -c './sort PMI_RANK; :'",
        "perl -e 'system qw(./sort PMI_RANK)'",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Job) job = survey_start(2, "mpirun.mpich -n 2 %s", commands[i]);
        survey_save(job, "");
        assert_found("MPICH 2", "0=0 1=1");
    }
}

static void test_program_option(void)
{
    g_autoptr(Job) job =
        survey_start(2, "mpirun.mpich -n 2 perl -e 'system qw(./numbered PMI_RANK)'");
    survey_save(job, "");
    assert_jq("report.json", NUMBERS_OF(".child"), "0=0 1=1");
    survey_save(job, "--program ./numbered");
    assert_found("MPICH 2", "0=0 1=1");
    g_autoptr(Output) output = shell("$RANKLE stacks %d --program absent", job->pid);
    assert_refused(output, "no process of it is absent; check --program");
}

static void test_some_ranks(void)
{
    g_autoptr(Job) job = survey_start(4, "mpirun.mpich -n 4 ./numbered PMI_RANK");
    survey_save(job, "--ranks 0,2..3");
    assert_found("MPICH 4", "0=0 2=2 3=3");
    g_autofree char *pid = jq("report.json", ".stacks[] | select(.ranks == \"2\") | .pid");
    shell_ok("$RANKLE stacks %s --format json -o report.json", pid);
    assert_found("MPICH 4", "2=2");
    assert_jq("report.json", ".unreached", "[]");

    g_autoptr(Output) beyond = shell("$RANKLE stacks %d --ranks 3-4", job->pid);
    assert_refused(beyond, "names rank 4, but the job's last rank is 3");
    g_autoptr(Output) others = shell("$RANKLE stacks %s --ranks 0", pid);
    assert_refused(others, "none of the ranks in --ranks");
    assert_job_unharmed(job);
}

#define TORCHRUN "./torchrun 2 TORCHELASTIC_RUN_ID=none MASTER_ADDR=localhost MASTER_PORT=29500 "

static void test_standins(void)
{
    static const char *const rows[][2] = {
        {"torchrun 2", TORCHRUN "RANK=% LOCAL_RANK=% WORLD_SIZE=2"},
        {"DeepSpeed 2", "./deepspeed 2 RANK=% LOCAL_RANK=% WORLD_SIZE=2 CROSS_RANK=0 CROSS_SIZE=1"},
        {"PALS 2", "./palsd 2 PALS_RANKID=% PMI_RANK=% PMIX_RANK=% PALS_APID=a1"},
        {"Flux 2", "./flux-shell 2 FLUX_TASK_RANK=% FLUX_JOB_SIZE=2 FLUX_JOB_ID=f1 PMI_RANK=%"},
        {"MVAPICH 2", "./mpispawn 2 MV2_COMM_WORLD_RANK=% MV2_COMM_WORLD_SIZE=2 PMI_ID=% "
                      "MPIRUN_ID=77"},
        {"Intel MPI 2", "./hydra_pmi_proxy 2 PMI_RANK=% PMI_SIZE=2 MPI_LOCALRANKID=% "
                        "I_MPI_HYDRA_UUID=a1"},
        {"ALPS 2", "./apinit 2 ALPS_APP_PE=% ALPS_APP_ID=77"},
        {"MPICH 2", "mpirun.mpich -pmi-port -n 2 sh -c 'N=$PMI_ID exec ./numbered N' sh"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Job) job = survey_start(2, "%s N=%% ./numbered N", rows[i][1]);
        survey_save(job, "");
        assert_found(rows[i][0], "0=0 1=1");
    }
}

// A program that names `environ` has a copy of that variable. Any other uses the C library's.
static void test_retitled(void)
{
    shell_ok("gcc -g -fPIC $FIXTURES/numbered.c -o sharing && "
             "gcc -g -static $FIXTURES/numbered.c -o static");
    static const char *const commands[] = {"PADDING= ./numbered", "PADDING=' ' ./sharing",
                                           "PADDING= ./static"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Job) job =
            survey_start(4, TORCHRUN "RANK=%% WORLD_SIZE=2 %s RANK fork", commands[i]);
        survey_save(job, "");
        assert_found("torchrun 2", "0=0 1=1");
        assert_jq("report.json", NUMBERS_OF(".child"), "0=0 1=1");
        assert_jq("report.json", ".notes | tostring | test(\"present value of RANK\")", "true");
        shell_ok("! grep -q RANK= /proc/$(jq '.stacks[0].pid' report.json)/environ");
    }
}

// No launcher has set a variable that the process has added itself.
static void test_retitled_adds_variable(void)
{
    g_autoptr(Job) job = survey_start(2, "./apinit 2 ALPS_APP_PE=%% ALPS_APP_ID=77 PADDING= "
                                         "ADDED=OMPI_COMM_WORLD_RANK=7 ./numbered ALPS_APP_PE");
    survey_save(job, "");
    assert_found("ALPS 2", "0=0 1=1");
}

static void test_retitled_core(void)
{
    g_autoptr(Job) job = survey_start(1, "PMI_RANK=2 PMI_SIZE=3 PADDING= ./numbered PMI_RANK");
    shell_ok("gdb -nx -batch -readnever -p %d -ex 'gcore retitled.core' && "
             "$RANKLE stacks retitled.core --format json -o report.json",
             job->pid);
    assert_found("PMI 3", "2=2");
}

// The title is also a launcher's name.
static void test_retitled_python(void)
{
    shell_ok("printf '%%s\\n' 'import setproctitle, time' 'setproctitle.setproctitle(\"flux\")' "
             "'print(\"ready\", flush=True)' 'time.sleep(300)' >retitled.py");
    g_autoptr(Job) job =
        survey_start(2, "mpirun.openmpi -n 2 " TOOLS "/setproctitle/bin/python retitled.py");
    survey_save(job, "");
    assert_jq("report.json", "[.launcher, .hosts[], .unreached]", "[\"Open MPI\",\"0-1\",[]]");
}

static void test_nested_launchers(void)
{
    shell_ok(
        "echo '" TORCHRUN
        "WORLD_SIZE=4 bash -c \"RANK=\\$((PMI_RANK * 2 + %%)) exec ./numbered RANK\"' >node.sh");
    g_autoptr(Job) job = survey_start(4, "mpirun.mpich -n 2 bash node.sh");
    survey_save(job, "");
    assert_found("torchrun 4", "0=0 1=1 2=2 3=3");
}

static void test_ranks_on_other_hosts(void)
{
    g_autoptr(Job) job = survey_start(2, TORCHRUN "RANK=%% WORLD_SIZE=8 ./numbered RANK");
    survey_save(job, "");
    assert_found("torchrun 8", "0=0 1=1");
    assert_jq("report.json", ".unreached[] | [.ranks, .cause]", "[\"2-7\",\"absent\"]");
}

static void test_plain_trees(void)
{
    g_autoptr(Job) serial = survey_start(2, "./numbered N fork");
    survey_save(serial, "");
    assert_found("null 1", "0=0");
    assert_jq("report.json", "[.verdict, (.stacks | map(.child))]", "[null,[null,true]]");

    g_autoptr(Job) script = survey_start(3, "(for i in 1 2 3; do ./numbered N & done; wait) | cat");
    survey_save(script, "");
    assert_found("null 3", "0-2=0");

    g_autofree char *second = g_strdup_printf("%d", script->pid);
    survey_save(serial, second);
    assert_found("null 4", "0-3=0");
}

// Where Rankle searches all of the user's processes, it runs in a PID namespace of the test's.
static Job *start_host(unsigned n_ready, const char *script)
{
    g_autofree char *quoted = g_shell_quote(script);
    return survey_start(n_ready + 1,
                        "unshare -Urpf --mount-proc bash -c 'exec 3<&0; eval \"$1\"; echo ready; "
                        "read -r _' host %s",
                        quoted);
}

static Output *look_on(const Job *host, const char *target)
{
    g_autoptr(GArray) tree = list_process_tree(host->pid);
    Output *output = shell("nsenter -t %d -U --preserve-credentials -p -m --wd=. "
                           "bash -c '$RANKLE stacks %s --format json -o report.json'",
                           g_array_index(tree, pid_t, 1), target);
    assert_job_unharmed(host);
    return output;
}

static void assert_found_on(const Job *host, const char *target, const char *launcher_and_size)
{
    g_autoptr(Output) output = look_on(host, target);
    g_assert_cmpstr(output->err, ==, "");
    assert_found(launcher_and_size, "0=0 1=1");
}

static void test_no_job(void)
{
    g_autoptr(Job) host = start_host(1, "./numbered &");
    g_autoptr(Output) output = look_on(host, "");
    assert_refused(output, "no parallel job of yours runs on this host");
}

static void test_only_job(gconstpointer mpi)
{
    g_autofree char *script =
        g_strdup_printf("mpirun.%s -n 2 ./numbered %s orphan &", (char *)mpi, rank_variable(mpi));
    g_autoptr(Job) host = start_host(4, script);
    assert_found_on(host, "", two_ranks_of(mpi));
    assert_jq("report.json", NUMBERS_OF(".child"), "0=0 1=1");
}

static void test_several_jobs(void)
{
    // Two of them share an id, and two a parent.
    g_autoptr(Job) host =
        start_host(10, "mpirun.mpich -n 2 ./numbered PMI_RANK & "
                       "for i in 1 2; do " TORCHRUN "RANK=% WORLD_SIZE=2 ./numbered RANK & done; "
                       "(for id in a b; do for n in 0 1; do PMIX_NAMESPACE=$id PMIX_RANK=$n "
                       "./numbered PMIX_RANK & done; done; wait) &");
    g_autoptr(Output) output = look_on(host, "");
    assert_refused(output, "there are 5 jobs");
    g_autoptr(GRegex) row =
        g_regex_new("^ +([\\d ]+)  (\\w+), 2 ranks: ./numbered", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    unsigned count = 0;
    for (g_regex_match(row, output->err, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL), count++) {
        g_autofree char *ids = g_match_info_fetch(match, 1);
        g_autofree char *expected = g_match_info_expand_references(match, "\\2 2", NULL);
        assert_found_on(host, ids, expected);
    }
    g_assert_cmpuint(count, ==, 5);
}

// A daemon starts the ranks, so they do not descend from the command that the user names.
static void test_commands_of_daemons(void)
{
    static const char *const rows[][3] = {
        {"PALS 2", "./aprun", "./palsd 2 PALS_RANKID=% PALS_APID=a1"},
        {"ALPS 2", "./aprun", "./apinit 2 ALPS_APP_PE=% ALPS_APP_ID=77"},
        {"Flux 2", "./flux-job", "./flux-shell 2 FLUX_TASK_RANK=% FLUX_JOB_SIZE=2 FLUX_JOB_ID=f1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *script = g_strdup_printf(
            "%s 0 <&3 & echo $! >command.pid; %s N=%% ./numbered N &", rows[i][1], rows[i][2]);
        g_autoptr(Job) host = start_host(2, script);
        job_await_output(host, "started", 2);
        assert_found_on(host, "$(<command.pid)", rows[i][0]);
        assert_jq("report.json", ".notes[0].text | startswith(\"taken to be the job\")", "true");
        assert_found_on(host, "", rows[i][0]);
    }
}

static void test_slurm(void)
{
    if (!suite_has_root("for the test cluster")) {
        return;
    }
    // The cluster's daemons are orphans, and so end with the tests even if one fails.
    shell_ok("$TESTS/testcluster up cluster 1");
    const char *on_node = "$TESTS/testcluster on cluster node1";
    const char *stacks = "$RANKLE stacks --format json -o report.json";
    const char *srun = "echo $$ >$0.pid; exec srun -n $1 ./numbered SLURM_PROCID";
    g_autoptr(Job) first = survey_start(2, "%s bash -c '%s' first 2", on_node, srun);
    shell_ok("%s %s", on_node, stacks);
    assert_found("Slurm 2", "0=0 1=1");

    g_autoptr(Job) second = survey_start(3, "%s bash -c '%s' second 3", on_node, srun);
    g_autoptr(Output) both = shell("%s %s", on_node, stacks);
    assert_refused(both, "there are 2 jobs");
    shell_ok("%s %s $(<second.pid)", on_node, stacks);
    assert_found("Slurm 3", "0=0 1=1 2=2");
    assert_jq("report.json", "[.hosts, .notes]", "[{\"node1\":\"0-2\"},[]]");

    // The shell of an allocation has a rank's variables too.
    g_autoptr(Job) nested = survey_start(2,
                                         "%s srun -n 1 -c 2 bash -c 'echo $$ >shell.pid; "
                                         "mpirun.mpich -launcher fork -n 2 ./numbered PMI_RANK; :'",
                                         on_node);
    shell_ok("%s %s $(<shell.pid)", on_node, stacks);
    assert_found("MPICH 2", "0=0 1=1");

    g_autofree char *states = shell_output("%s ps -o state= -C numbered", on_node);
    assert_matches(states, "\\A([RS]\n){7}\\z");
    shell_ok("%s sh -c '! grep -q \"^TracerPid:.[1-9]\" /proc/[0-9]*/status'", on_node);
    shell_ok("$TESTS/testcluster down cluster");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    shell_ok("gcc -g $FIXTURES/numbered.c -o numbered && for name in torchrun deepspeed palsd "
             "aprun apinit mpispawn flux-shell flux-job hydra_pmi_proxy; "
             "do cp $FIXTURES/standin.sh $name; done");
    survey_add_test_per_mpi("/find/mpirun", test_mpirun);
    g_test_add_func("/find/stale-errno", test_stale_errno);
    survey_add_test_per_mpi("/find/wrappers-and-children", test_wrappers_and_children);
    survey_add_test_per_mpi("/find/mpmd", test_mpmd);
    g_test_add_func("/find/program-by-its-mpi", test_program_is_told_by_its_mpi);
    g_test_add_func("/find/program-option", test_program_option);
    g_test_add_func("/find/some-ranks", test_some_ranks);
    g_test_add_func("/find/standins", test_standins);
    g_test_add_func("/find/retitled/c", test_retitled);
    g_test_add_func("/find/retitled/adds-variable", test_retitled_adds_variable);
    g_test_add_func("/find/retitled/core", test_retitled_core);
    if (g_test_slow()) {
        g_test_add_func("/find/retitled/python", test_retitled_python);
    }
    g_test_add_func("/find/nested-launchers", test_nested_launchers);
    g_test_add_func("/find/other-hosts", test_ranks_on_other_hosts);
    g_test_add_func("/find/plain-trees", test_plain_trees);
    g_test_add_func("/find/no-job", test_no_job);
    survey_add_test_per_mpi("/find/only-job", test_only_job);
    g_test_add_func("/find/several-jobs", test_several_jobs);
    g_test_add_func("/find/commands-of-daemons", test_commands_of_daemons);
    g_test_add_func("/find/slurm", test_slurm);
    return suite_run();
}
