/* The verdict on a failure says what MPI, the language's runtime or the kernel knows of it. */
#include "support/hang_job.h"

#define MISTAKES "mpi_mistakes.c"
#define FACTS                                                                                      \
    ".verdict.cause | (.earlier_error // .) | [.kind, .error_class, .argument, .flaw] | "          \
    "map(values) | join(\" \")"

typedef struct {
    const char *name;
    Quick quick;
    const char *facts, *summary;
    const char *detail; // The mark of a line that the details must have, or NULL.
    bool is_mpich_only;
} Mistake;

// clang-format off
static const Mistake mistakes[] = {
    {"count", QUICK_MPICH, "bad-argument MPI_ERR_COUNT count negative",
     "MPI_Send failed with MPI_ERR_COUNT: its argument count is -3, and may not be negative"},
    {"rank", QUICK_OPENMPI, "bad-argument MPI_ERR_RANK dest out-of-range",
     "dest is 2, but the ranks of MPI_COMM_WORLD are 0 to 1"},
    {"split-rank", QUICK_NEITHER, "bad-argument MPI_ERR_RANK source out-of-range",
     "source is 1, but the ranks of its communicator are 0 to 0"},
    {"root", QUICK_NEITHER, "bad-argument MPI_ERR_ROOT root out-of-range", "root is 5"},
    {"tag", QUICK_NEITHER, "bad-argument MPI_ERR_TAG sendtag negative", "sendtag is -7"},
    {"null-comm", QUICK_NEITHER, "bad-argument MPI_ERR_COMM comm null", "comm is MPI_COMM_NULL"},
    {"freed-comm", QUICK_NEITHER, "bad-argument (MPI_ERR_COMM )?comm freed", "which was freed at",
     "free"},
    {"uncommitted", QUICK_NEITHER, "bad-argument MPI_ERR_TYPE datatype uncommitted",
     "but never committed", "contiguous"},
    {"op", QUICK_NEITHER, "bad-argument MPI_ERR_OP op",
     "op is MPI_BAND, with the datatype MPI_DOUBLE"},
    {"counts", QUICK_NEITHER, "bad-argument MPI_ERR_COUNT recvcounts\\[1\\] negative", "is -3"},
    {"vector", QUICK_NEITHER, "bad-argument MPI_ERR_COUNT count negative",
     "MPI_Type_vector failed with .* is -2"},
    {"request", QUICK_NEITHER, "bad-argument (MPI_ERR_REQUEST )?request no-handle", "is 0x0"},
    {"window", QUICK_NEITHER, "bad-argument MPI_ERR_RANK target_rank out-of-range",
     "target_rank is 9, but the ranks of its communicator are 0 to 0"},
    {"second-init", QUICK_NEITHER, "second-init", "MPI_Init was called when MPI had been"},
    {"null-buffer", QUICK_NEITHER, "bad-(argument|buffer) MPI_ERR_BUFFER buf null", "is NULL"},
    {"truncate", QUICK_NEITHER, "truncated-message MPI_ERR_TRUNCATE",
     "rank 0 sent 20 MPI_INT with MPI_Send at .*, but the receive has room for 10 MPI_INT",
     "long-send"},
    {"truncate-wait", QUICK_BOTH, "truncated-message MPI_ERR_(TRUNCATE|IN_STATUS)",
     "sent 20 MPI_INT \\(80 bytes\\) .* the MPI_Irecv at .* room for 5 MPI_DOUBLE \\(40 bytes\\)",
     "post"},
    {"truncate-large", QUICK_NEITHER, "truncated-message MPI_ERR_TRUNCATE",
     "rank 0 sent 100000 MPI_INT with MPI_Ssend at", "large-send"},
    {"truncate-bcast", QUICK_NEITHER, "truncated-message MPI_ERR_TRUNCATE",
     "rank 0 sent 20 MPI_INT with MPI_Bcast at .* room for 10 MPI_INT"},
    {"truncate-returned", QUICK_NEITHER, "truncated-message MPI_ERR_TRUNCATE",
     "Earlier, on rank 1, MPI_Recv returned MPI_ERR_TRUNCATE at .* sent 20 MPI_INT", "long-send"},
    {"wild-wait", QUICK_NEITHER, "bad-buffer buf unmapped",
     "buf of MPI_Irecv at .* is 0x1000, .* 32 bytes, but no memory is mapped", "wild-post"},
    {"wild-peer", QUICK_MPICH, "bad-buffer buf unmapped", "MPI_Send is 0x1000, .* 400000 bytes"},
    {"short", QUICK_NEITHER, "bad-buffer sendbuf inaccessible",
     "8200 bytes, but the memory ends after 8192"},
    {"comms", QUICK_MPICH, "handles-exhausted MPI_ERR_\\w+",
     "run out of communicators: \\d{4,} are alive, all made at", "comms"},
    {"requests", QUICK_NEITHER, "handles-exhausted", "run out of requests: \\d{6,} are alive",
     "requests", .is_mpich_only = true},
    {"late", QUICK_MPICH, "after-finalize", "MPI_Barrier was called after MPI_Finalize",
     "finalize"},
    {"no-file", QUICK_MPICH, "bad-argument MPI_ERR_NO_SUCH_FILE filename",
     "SIGSEGV.* Earlier, on rank 1, MPI_File_open returned .* filename is \"absent\"", "open"},
    {"short-file", QUICK_NEITHER, "file-too-short", "byte 4096 of .*/mapped, which has only 100 bytes"},
    {"double-free", QUICK_NEITHER, "libc-abort", "says \"free\\(\\): double free detected"},
};
// clang-format on

static void assert_cause(const char *facts_regex, const char *summary_regex)
{
    g_autofree char *summary = hang_job_query(".verdict.summary"), *facts = hang_job_query(FACTS);
    g_test_message("%s", summary);
    g_autofree char *whole = g_strdup_printf("^%s$", facts_regex);
    assert_matches(summary, summary_regex);
    assert_matches(facts, whole);
    g_autofree char *verdict = hang_job_query(".verdict");
    assert_lacks(verdict, "job's output");
}

static void assert_detail(const char *file, const char *mark)
{
    g_autofree char *line = shell_output("sed -n '/at: %s$/=' \"$FIXTURES/%s\"", mark, file);
    g_autofree char *filter = g_strdup_printf("any(.verdict.details[]; .line == %s)", line);
    assert_jq("out/report.json", filter, "true");
}

static void test_mistake(const char *mpi, const void *data)
{
    const Mistake *mistake = data;
    if (mistake->is_mpich_only && !g_str_equal(mpi, "mpich")) {
        g_test_skip("does not apply: this MPI only stops when memory does");
        return;
    }
    hang_job_build(mpi, "mpi_mistakes");
    g_autoptr(Output) job =
        hang_job_run("", "mpirun.%s -n 2 ./mpi_mistakes.%s %s", mpi, mpi, mistake->name);
    g_assert_cmpint(job->status, !=, 0);
    assert_cause(mistake->facts, mistake->summary);
    assert_culprit("1", MISTAKES, mistake->name);
    if (mistake->detail) {
        assert_detail(MISTAKES, mistake->detail);
    }
}

// With one rank, since MPICH's launcher would leave the others waiting in MPI_Init.
static void test_early_call(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_mistakes");
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 1 ./mpi_mistakes.%s early", mpi, mpi);
    assert_cause("before-init", "MPI_Comm_rank was called before MPI_Init");
    assert_culprit("0", MISTAKES, "early");
}

static void test_ignored_error(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_mistakes");
    g_autoptr(Output) job =
        hang_job_run(KILL_WHEN_QUIET, "mpirun.%s -n 2 ./mpi_mistakes.%s ignored", mpi, mpi);
    g_assert_cmpint(job->status, ==, 124);
    assert_cause("bad-argument MPI_ERR_RANK dest out-of-range",
                 "Earlier, on rank 1, MPI_Send returned MPI_ERR_RANK at mpi_mistakes.c");
    assert_detail(MISTAKES, "ignored");
}

static void test_handled_error(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_mistakes");
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 2 ./mpi_mistakes.%s handled", mpi, mpi);
    assert_finished(job);
    assert_lacks(job->err, "MPI_ERR");
}

static void test_fortran_binding(const char *mpi, G_GNUC_UNUSED const void *data)
{
    shell_ok("mpif90.%s -g -O2 \"$FIXTURES/mpi_mistakes.f90\" -o binding", mpi);
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 2 ./binding", mpi);
    assert_cause("bad-argument MPI_ERR_RANK dest out-of-range", "dest is 2, but the ranks");
    assert_culprit("1", "mpi_mistakes.f90", "rank");
}

static void test_mpi4py(gconstpointer mode)
{
    g_autoptr(Output) job = hang_job_run(
        "", "mpirun.openmpi -n 2 /usr/bin/python3 -m mpi4py \"$FIXTURES/mpi_mistakes.py\" %s",
        (const char *)mode);
    if (g_str_equal(mode, "rank")) {
        assert_cause("bad-argument MPI_ERR_RANK dest out-of-range", "dest is 2, but the ranks");
    } else {
        assert_cause("truncated-message MPI_ERR_TRUNCATE", "sent 80 MPI_.* room for 40 MPI_");
        assert_detail("mpi_mistakes.py", "long-send");
    }
    assert_culprit("1", "mpi_mistakes.py", mode);
}

// A core that Rankle writes has the call's arguments, as the live rank does.
static void test_core(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_mistakes");
    g_autoptr(Output) job =
        hang_job_run("--cores 1", "mpirun.%s -n 2 ./mpi_mistakes.%s short", mpi, mpi);
    g_autofree char *live = hang_job_query(".verdict.summary");
    shell_ok("\"$RANKLE\" stacks out/core.rank1 --format json >core.json; [ -s core.json ]");
    assert_jq("core.json", ".verdict.summary", live);
    assert_jq("core.json", ".verdict.cause.kind", "bad-buffer");
}

typedef struct {
    const char *name, *compiler, *file;
    struct {
        const char *mode, *summary;
    } runs[4];
} Runtime;

#define EXCEPTIONS                                                                                 \
    {                                                                                              \
        {"standard", "type std::runtime_error, and says \"no such mesh\"\\.$"},                    \
            {"own", "type mesh::Tangled, and says \"cell 17 is inside out, and so are"},           \
            {"int", "type int\\.$"},                                                               \
            {"rethrown", "type std::logic_error, and says \"caught long ago\""},                   \
    }

static const Runtime runtimes[] = {
    {"/runtime/fortran",
     "gfortran",
     "last_words.f90",
     {{"open", "is \"Cannot open file 'absent': No such file or directory\""},
      {"read", "is \"Bad integer for item 1 in list input\""},
      {"allocate", "is \"Error allocating \\d+ bytes: Cannot allocate memory\""},
      {"error-stop", "executed ERROR STOP.* is \"the mesh is tangled\""}}},
    {"/runtime/libstdc++", "g++", "last_words.cpp", EXCEPTIONS},
    {"/runtime/static-libstdc++", "g++ -O2 -static-libstdc++", "last_words.cpp", EXCEPTIONS},
    {"/runtime/libc++", "clang++ -stdlib=libc++", "last_words.cpp", EXCEPTIONS},
};

static void test_runtime(gconstpointer data)
{
    const Runtime *runtime = data;
    shell_ok("%s -g \"$FIXTURES/%s\" -o last_words", runtime->compiler, runtime->file);
    for (size_t i = 0; i < G_N_ELEMENTS(runtime->runs); i++) {
        g_autoptr(Output) job = hang_job_run("", "./last_words %s", runtime->runs[i].mode);
        assert_cause("(fortran-error|cxx-exception)", runtime->runs[i].summary);
        assert_culprit("0", runtime->file, runtime->runs[i].mode);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        hang_test_add(mistakes[i].name, mistakes[i].quick, test_mistake, &mistakes[i]);
    }
    hang_test_add("early", QUICK_NEITHER, test_early_call, NULL);
    hang_test_add("ignored-error", QUICK_NEITHER, test_ignored_error, NULL);
    hang_test_add("handled-error", QUICK_MPICH, test_handled_error, NULL);
    hang_test_add("fortran-binding", QUICK_NEITHER, test_fortran_binding, NULL);
    hang_test_add("core", QUICK_NEITHER, test_core, NULL);
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(runtimes) : 2); i++) {
        g_test_add_data_func(runtimes[i].name, &runtimes[i], test_runtime);
    }
    if (g_test_slow()) {
        g_test_add_data_func("/mpi4py/rank", "rank", test_mpi4py);
        g_test_add_data_func("/mpi4py/truncate", "truncate", test_mpi4py);
    }
    return suite_run();
}
