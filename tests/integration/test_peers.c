/* Peers, tags and communicators in jobs that were started without Rankle. */
#include "node/runtimes/open_mpi_layout.h"
#include "support/look.h"
#include "support/survey.h"

#include <string.h>

// Gives a line "RANK OPERATION PEER LOCAL_PEER TAG COMMUNICATOR" for each, with ? for unknown.
#define ENVELOPES                                                                                  \
    "[.envelopes[]?, (.collectives[]? | .rank = (.ranks | scan(\"[0-9]+\") | tonumber) "           \
    "| .operation = \"collective\")] | sort_by(.rank)[] | [.rank, .operation, .peer, "             \
    ".local_peer, .tag, .communicator] "                                                           \
    "| map(. // \"?\") | join(\" \")"

#define COUNT_WAITING                                                                              \
    "[.stacks[] | select(any(.frames[].function // \"\"; test(\"^p?mpi_(recv|s?send|probe|"        \
    "barrier|allreduce|wait)\"; \"i\"))).threads] | add"

#define ALL_WAYS                                                                                   \
    "constant wildcard lost passed tail ring probe split barrier allreduce waitall wait sendrecv"

static const char truth_of_c[] = "0 receive 1 1 7 MPI_COMM_WORLD\n"
                                 "1 receive -1 -1 -1 MPI_COMM_WORLD\n"
                                 "2 receive 3 3 8 MPI_COMM_WORLD\n"
                                 "3 receive 4 4 9 MPI_COMM_WORLD\n"
                                 "4 send 0 0 2 MPI_COMM_WORLD\n"
                                 "5 send 6 6 5 MPI_COMM_WORLD\n"
                                 "6 probe 0 0 11 MPI_COMM_WORLD\n"
                                 "7 receive 12 0 12 reversed\n"
                                 "8 collective ? ? ? reversed\n"
                                 "9 collective ? ? ? MPI_COMM_WORLD\n"
                                 "10 receive 1 1 198 MPI_COMM_WORLD\n"
                                 "10 send 2 2 13 MPI_COMM_WORLD\n"
                                 "11 receive 0 0 14 MPI_COMM_WORLD\n"
                                 "12 receive 0 0 17 MPI_COMM_WORLD";

static const char truth_of_fortran[] = "0 receive 1 1 7 MPI_COMM_WORLD\n"
                                       "1 send 2 2 8 MPI_COMM_WORLD\n"
                                       "2 receive 3 0 -1 reversed\n"
                                       "3 collective ? ? ? MPI_COMM_WORLD";

static bool has_known_requests(const char *mpi)
{
    g_autofree char *version = shell_output("mpirun.%s --version", mpi);
    return g_str_equal(mpi, "openmpi") && strstr(version, ") 4.1.");
}

static bool is_part_of(const char *found, const char *truth)
{
    g_auto(GStrv) words = g_strsplit(found, " ", -1), true_words = g_strsplit(truth, " ", -1);
    bool agrees = g_strv_length(words) == g_strv_length(true_words);
    for (size_t i = 0; agrees && words[i]; i++) {
        agrees = g_str_equal(words[i], "?") || g_str_equal(words[i], true_words[i]);
    }
    return agrees;
}

static void assert_nothing_is_wrong(const char *truth)
{
    g_autofree char *text = jq("report.json", ENVELOPES);
    g_auto(GStrv) found = g_strsplit(text, "\n", -1), true_lines = g_strsplit(truth, "\n", -1);
    for (char **line = found; *line; line++) {
        char **match = true_lines;
        while (*match && !is_part_of(*line, *match)) {
            match++;
        }
        if (!*match) {
            g_error("'%s' is not among:\n%s", *line, truth);
        }
    }
}

static Job *start_waiting(const char *settings, const char *mpi, unsigned size, const char *ways)
{
    Job *job = survey_start(size, "%s exec mpirun.%s -n %u ./peers %s", settings, mpi, size, ways);
    g_autofree char *count = g_strdup_printf("%u", size);
    survey_until(job, "", COUNT_WAITING, count);
    return job;
}

static void build_c(const char *mpi, const char *flags)
{
    shell_ok("mpicc.%s -g %s -o peers $FIXTURES/peers.c", mpi, flags);
}

static void check_c(const char *mpi, const char *flags)
{
    build_c(mpi, flags);
    g_autoptr(Job) job = start_waiting("", mpi, 13, ALL_WAYS);
    assert_nothing_is_wrong(truth_of_c);
    if (has_known_requests(mpi)) {
        survey_until(job, "", ENVELOPES, truth_of_c);
    } else if (!g_str_equal(flags, "-O0")) {
        // Every compiler describes constants.
        assert_jq_matches("report.json", ENVELOPES, "^0 receive \\S+ 1 7 ");
        assert_jq_matches("report.json", ENVELOPES, "^6 probe \\S+ 0 11 ");
    }
}

static void test_c(gconstpointer mpi)
{
    check_c(mpi, "-O0");
    check_c(mpi, "-O2");
    static const char *const more[] = {"-Og", "-O2 -gdwarf-4", "-O3 -flto -no-pie",
                                       "-O2 -gsplit-dwarf"};
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(more); i++) {
        check_c(mpi, more[i]);
    }
}

static void test_call_sites(void)
{
    build_c("mpich", "-O2");
    g_autoptr(Job) job = start_waiting("", "mpich", 6, "allreduce wildcard lost passed tail split");
    assert_jq("report.json", ENVELOPES,
              "0 collective ? ? ? MPI_COMM_WORLD\n"
              "1 receive -1 -1 -1 MPI_COMM_WORLD\n"
              "2 receive ? ? 8 MPI_COMM_WORLD\n"
              "3 receive 4 4 9 MPI_COMM_WORLD\n"
              "5 receive ? 0 12 ?");
    g_autofree char *text = survey(job, "--all-frames");
    assert_contains(text, "in MPI_Recv for any rank (any tag, MPI_COMM_WORLD), called by wildcard");
    assert_contains(text, "in MPI_Recv (tag 8, MPI_COMM_WORLD), called by lost");
    assert_contains(text, "in MPI_Recv for rank 0 of its communicator (tag 12), called by split");
}

static void test_fortran(gconstpointer mpi)
{
    static const char *const builds[] = {"-O2 -DUSE_F08", "-O0",           "-O2",
                                         "-O2 -DUSE_MPI", "-O0 -DUSE_MPI", "-O0 -DUSE_F08"};
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(builds) : 2); i++) {
        shell_ok("mpif90.%s -g %s -o peers $FIXTURES/peers.F90", (char *)mpi, builds[i]);
        g_autoptr(Job) job = start_waiting("", mpi, 4, "");
        assert_nothing_is_wrong(truth_of_fortran);
        if (has_known_requests(mpi)) {
            survey_until(job, "", ENVELOPES, truth_of_fortran);
        } else if (i == 0 && g_str_equal(mpi, "mpich")) {
            assert_jq_matches("report.json", ENVELOPES,
                              "^0 receive 1 1 7 MPI_COMM_WORLD\n1 send 2 2 8 ");
        }
    }
}

// With threads Open MPI waits in another way, and with UCX it keeps no requests of its own.
static void test_other_modes_of_open_mpi(void)
{
    static const char *const modes[] = {
        "THREADED=1",
        "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any UCX_TLS=self,sm",
    };
    build_c("openmpi", "-O2");
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        g_autoptr(Job) job = start_waiting(modes[i], "openmpi", 13, ALL_WAYS);
        assert_nothing_is_wrong(truth_of_c);
        assert_jq_matches("report.json", ENVELOPES, "^0 receive \\S+ 1 7 ");
    }
}

// A rank runs on while it is read, and each of its calls has a tag of its own.
static void test_moving_ranks(gconstpointer mpi)
{
    build_c(mpi, "-O2");
    g_autoptr(Job) job = survey_start(2, "exec mpirun.%s -n 2 ./peers restless", (char *)mpi);
    survey_until(job, "", ".envelopes | length > 0", "true");
    shell_ok("cp report.json looks.json");
    for (int i = 0; i < (g_test_slow() ? 200 : 15); i++) {
        shell_ok("$RANKLE stacks %d --format json >>looks.json", job->pid);
    }
    shell_ok("jq -s . looks.json >report.json");
    assert_jq("report.json",
              "[.[].envelopes[]? | select((.local_peer // 1 - .rank) != 1 - .rank or .tag != "
              ".line + (if .operation == \"send\" then 1 else 0 end))]",
              "[]");
    assert_job_unharmed(job);
}

// Ranks 1 and 2 are on one line, and only the peer tells which of them holds up the job.
static void test_verdict(gconstpointer mpi)
{
    build_c(mpi, "-O2");
    g_autoptr(Job) job = survey_start(
        5, "exec mpirun.%s -n 5 ./peers constant idle idle constant constant", (char *)mpi);
    if (g_str_equal(mpi, "openmpi") && !has_known_requests(mpi)) {
        survey_until(job, "", SURVEY_VERDICT, "stall likely 1-2");
        return;
    }
    survey_until(job, "", "(" SURVEY_CALLS ") + \": \" + (" SURVEY_VERDICT ")",
                 "0,3-4 MPI_Recv, 1 pause, 2 pause: stall likely 1");
    g_autofree char *text = survey(job, "");
    assert_matches(text, "while ranks 0,3-4 wait in MPI_Recv at peers.c:\\d+ for rank 1\\.$");
    assert_contains(text, "wait in MPI_Recv for rank 1 (tag 7, MPI_COMM_WORLD), called by");
}

static void test_core(gconstpointer mpi)
{
    build_c(mpi, "-O2");
    g_autoptr(Job) job = start_waiting("", mpi, 2, "constant wildcard");
    survey_until(job, "", "[.envelopes[].tag]", "[7,-1]");
    g_autofree char *live = jq("report.json", ".envelopes[0]");
    g_autofree char *pid = jq("report.json", ".stacks[0].pid");
    shell_ok("gcore -o core %s && $RANKLE stacks core.%s --format json >report.json && rm core.*",
             pid, pid);
    assert_jq("report.json", ".envelopes[]", live);
}

static void test_layout_agrees_with_headers(void)
{
    g_autofree char *library = shell_output(
        "printf %%s $(basename $(realpath $(mpicc.openmpi --showme:libdirs)/libmpi.so))");
    const RkOpenMpiLayout *ours = rk_open_mpi_layout_find(library);
    g_assert_cmpint(ours != NULL, ==, has_known_requests("openmpi"));
    if (!ours) {
        return;
    }
    shell_ok("mpicc.openmpi -o offsets $FIXTURES/open_mpi_offsets.c && ./offsets >layout");
    g_autofree char *theirs = NULL;
    size_t size, start = offsetof(RkOpenMpiLayout, class);
    g_assert_true(g_file_get_contents("layout", &theirs, &size, NULL));
    g_assert_cmpmem(&ours->class, sizeof *ours - start, theirs + start, size - start);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    survey_add_test_per_mpi("/peers/c", test_c);
    g_test_add_func("/peers/call-sites", test_call_sites);
    survey_add_test_per_mpi("/peers/verdict", test_verdict);
    survey_add_test_per_mpi("/peers/core", test_core);
    g_test_add_func("/peers/layout", test_layout_agrees_with_headers);
    if (g_test_slow()) {
        survey_add_test_per_mpi("/peers/moving-ranks", test_moving_ranks);
        g_test_add_func("/peers/other-modes-of-open-mpi", test_other_modes_of_open_mpi);
        survey_add_test_per_mpi("/peers/fortran", test_fortran);
    }
    return suite_run();
}
