/* A hang is traced to the first call in which the ranks differ, with both sides' lines. */
#include "support/hang_job.h"
#include "support/python.h"
#include "support/survey.h"

#include <string.h>

typedef struct {
    const char *name; // The fixture's argument.
    Quick quick;
    int size;
    const char *kind, *culprits;
    const char *regex;
    const char *mark; // Of the culprits' call; with "-others", of the other side's. Or NULL.
} Parting;

static const Parting partings[] = {
    {"long-loop", QUICK_NEITHER, 2, "extra-collective", "1",
     "parted at collective 1001 .*Neither side is a majority", "long-loop"},
    {"old-extra", QUICK_NEITHER, 3, "extra-collective", "1",
     "parted at collective 15 .*mpi_parting.c:26, .*no longer remembered"},
    {"old-skip", QUICK_NEITHER, 3, "collective-mismatch", "1",
     "longer ago than Rankle's history reaches.* 299 times from this line, and the others 300"},
    {"old-exit", QUICK_NEITHER, 3, "skipped-collective", "2", "parted at collective 199 ",
     "old-exit"},
    {"skip", QUICK_NEITHER, 2, "skipped-collective", "1", "parted at collective 10 ", "skip"},
    {"after-roles", QUICK_OPENMPI, 3, "extra-collective", "1",
     "parted at collective 21 .*that rank 1 is to blame is inferred", "after-roles"},
    {"only-roles", QUICK_NEITHER, 3, "skipped-collective", "1",
     "Finalize. Rank 1 has not called MPI_Allreduce, collective 11 "},
    {"again", QUICK_NEITHER, 3, "skipped-collective", "2",
     "parted at collective 12 .*skipped 2 collectives", "again"},
    {"idle", QUICK_NEITHER, 3, "skipped-collective", "1",
     "Finalize. Rank 1 has not called MPI_Barrier"},
    {"two-programs", QUICK_NEITHER, 4, "extra-collective", "3", "parted at collective 11 ",
     "two-programs"},
    {"wrapper", QUICK_NEITHER, 3, "extra-collective", "2", "by way of mpi_parting.c:", "wrapper"},
    {"subset", QUICK_NEITHER, 4, "extra-collective", "3", "collective 2 on workers", "subset"},
    {"crossed", QUICK_NEITHER, 3, "skipped-collective", "1",
     "Rank 1 has not called MPI_Barrier, collective 1 on flow. Instead .* on heat"},
    {"inner-skip", QUICK_NEITHER, 3, "skipped-collective", "1",
     "Rank 1 has not called MPI_Barrier, collective 1 on a communicator from MPI_Comm_split"},
    {"alone", QUICK_NEITHER, 3, "extra-collective", "0", "rank 0 seems to have made a collective"},
    {"operator", QUICK_NEITHER, 3, "collective-mismatch", "2",
     "ranks 0-1 call MPI_Allreduce with MPI_SUM, but rank 2 calls MPI_Allreduce with MPI_MAX"},
    {"tags", QUICK_OPENMPI, 2, "tag-mismatch", "1",
     "expects tag 6, but rank 0 has sent it tag 60.*tag 60, 100 MPI_DOUBLE", "tags"},
    {"sender", QUICK_NEITHER, 3, "tag-mismatch", "2", "rank 2 has sent it tag 4", "sender"},
    {"peer", QUICK_NEITHER, 3, "peer-mismatch", "0", "the one that fits to rank 2", "peer"},
    {"between", QUICK_OPENMPI, 3, "extra-collective", "0", "parted at collective 1 ", "between"},
    {"skipped-exchange", QUICK_NEITHER, 3, "extra-collective", "1",
     "rank 1 seems to have skipped the call that those are in"},
    {"skipped-wrapper", QUICK_NEITHER, 3, "skipped-collective", "1",
     "by way of mpi_parting.c:.* many.1. \\+= total"},
    {"all-tags", QUICK_NEITHER, 3, "tag-mismatch", "0 1-2",
     "cannot tell whether the send is wrong or the receive", "all-tags"},
};

// These jobs fail, and do not hang.
static const Parting failures[] = {
    {"truncated", QUICK_OPENMPI, 3, "extra-collective", "0",
     "truncated.* parted at collective 1 .* That rank 0 is to blame is inferred", "truncated"},
    {"aborted", QUICK_NEITHER, 3, "extra-collective", "0",
     "Rank 2 called MPI_Abort.* parted at collective 1 ", "aborted"},
    {"aborted-in-step", QUICK_NEITHER, 3, "null", "2",
     "^Rank 2 called MPI_Abort[^.]*\\.c:\\d+\\.$"},
    {"returned", QUICK_NEITHER, 2, "null", "1", "main program had returned, so Rankle cannot tell"},
};

// MPICH refuses a broadcast that is shorter than its receivers expect.
static const Parting short_broadcasts[] = {
    {"count", QUICK_NEITHER, 3, "size-mismatch", "2",
     "with 10 MPI_FLOAT, but rank 2 calls MPI_Bcast with 20 MPI_FLOAT"},
    {"datatype", QUICK_NEITHER, 3, "collective-mismatch", "2",
     "with 10 MPI_FLOAT, but rank 2 calls MPI_Bcast with 10 MPI_DOUBLE"},
};

// Asserts that a detail has the line of the fixture @file that ends in "at: @mark@suffix".
static void assert_cited(const char *file, const char *mark, const char *suffix)
{
    g_autofree char *line =
        g_strchomp(shell_output("sed -n '/at: %s%s$/=' \"$FIXTURES/%s\"", mark, suffix, file));
    g_autofree char *expected = g_strdup_printf("\"%s:%s\"", file, line);
    g_autofree char *cited = hang_job_query(
        "[.verdict.details[] | \"\\(.file // \"?\" | sub(\".*/\"; \"\")):\\(.line)\"]");
    assert_contains(cited, expected);
}

static void assert_blame(const Parting *parting, const char *file)
{
    assert_jq("out/report.json", ".verdict.cause.kind", parting->kind);
    assert_jq("out/report.json", "[.verdict.culprits[].ranks] | join(\" \")", parting->culprits);
    if (parting->mark) {
        assert_cited(file, parting->mark, "");
        assert_cited(file, parting->mark, "-others");
    }
}

static void assert_parting(const Output *job, const Parting *parting, const char *file)
{
    assert_hang(job, "proven deadlock", parting->regex);
    assert_blame(parting, file);
}

static void test_failure(const char *mpi, const void *data)
{
    const Parting *parting = data;
    hang_job_build(mpi, "mpi_parting");
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n %d ./mpi_parting.%s %s", mpi,
                                         parting->size, mpi, parting->name);
    g_autofree char *summary = hang_job_query(".verdict.summary");
    assert_matches(summary, parting->regex);
    assert_blame(parting, "mpi_parting.c");
}

static void test_parting(const char *mpi, const void *data)
{
    const Parting *parting = data;
    hang_job_build(mpi, "mpi_parting");
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n %d ./mpi_parting.%s %s", mpi,
                                         parting->size, mpi, parting->name);
    assert_parting(job, parting, "mpi_parting.c");
}

static void test_in_open_mpi(gconstpointer parting)
{
    test_parting("openmpi", parting);
}

typedef struct {
    const char *title, *file;
    const char *build; // Of ./app from $SOURCE; or NULL for Python.
    bool is_open_mpis; // Debian has built what it needs for Open MPI.
    Parting parting;
} Program;

#define FORTRAN "mpif90.$MPI -w -g \"$SOURCE\" -o app "
#define CXX "mpicxx.$MPI -g -DOMPI_SKIP_MPICXX \"$SOURCE\" -o app "
#define WITH_LIBRARY(name)                                                                         \
    "mpicc.$MPI -g -O2 \"$SOURCE\" -o app $(pkg-config --cflags --libs " name ")"
#define WITH_OWN_LIBRARY(compiler)                                                                 \
    compiler ".$MPI -w -s -fPIC -shared -DLIBRARY \"$SOURCE\" -o libgrid.so && " compiler          \
             ".$MPI -w -g \"$SOURCE\" ./libgrid.so -o app"
#define EXTRA(name, quick, ...)                                                                    \
    {                                                                                              \
        name, quick, 3, "extra-collective", "1", __VA_ARGS__                                       \
    }
#define MARCH(quick) EXTRA("march", quick, "parted at collective 3 ", "march")

// clang-format off
static const Program programs[] = {
    {"fortran/O0", "mpi_call_line.F90", FORTRAN, false, MARCH(QUICK_NEITHER)},
    {"fortran/O2", "mpi_call_line.F90", FORTRAN "-O2", false, MARCH(QUICK_OPENMPI)},
    {"fortran/f08", "mpi_call_line.F90", FORTRAN "-O2 -DUSE_F08", false, MARCH(QUICK_NEITHER)},
    {"fortran/final", "mpi_call_line.F90", FORTRAN, false,
     EXTRA("final", QUICK_NEITHER, "from the finalizer fields::release")},
    {"fortran/no-source", "mpi_call_line.F90",
     "cp \"$TESTS/cases/local-convergence/newton.f90\" gone.F90 && SOURCE=gone.F90 && " FORTRAN "&& rm gone.F90", true,
     {"", QUICK_NEITHER, 3, "skipped-collective", "1", "in MPI_Finalize.* gone.F90 \\(line unknown, 0x"}},
    {"fortran/library", "mpi_library_call.F90", WITH_OWN_LIBRARY("mpif90"), false,
     EXTRA("", QUICK_NEITHER, "called gridsync .*call MPI_Barrier.MPI_COMM_WORLD, ierr.", "macro")},
    {"library/callback", "mpi_layers.c", WITH_OWN_LIBRARY("mpicc"), true,
     {"callback", QUICK_NEITHER, 3, "skipped-collective", "1", "inside solver_assemble, .* rank 1 seems to have skipped"}},
    {"library/state", "mpi_layers.c", WITH_OWN_LIBRARY("mpicc"), true,
     {"state", QUICK_NEITHER, 3, "collective-mismatch", "1", "Both sides are inside solver_close, .* cannot tell which line"}},
    {"library/layer", "mpi_layers.c", WITH_OWN_LIBRARY("mpicc"), false,
     {"layer", QUICK_NEITHER, 3, "skipped-collective", "1", "came to MPI_Recv from here", "layer"}},
    {"c++/destructor", "mpi_origin.cpp", CXX, false,
     EXTRA("destructor", QUICK_NEITHER, "from the destructor Grid::~Grid, for")},
    {"c++/unwinding", "mpi_origin.cpp", CXX "-O2", false,
     EXTRA("throws", QUICK_NEITHER, "Grid::~Grid, while an exception unwinds the stack, for")},
    {"c++/unwound-earlier", "mpi_origin.cpp", CXX "-O2", false,
     EXTRA("earlier", QUICK_NEITHER, "as collective 1, from the destructor Grid::~Grid, while an exception")},
    {"c++/atexit", "mpi_origin.cpp", CXX, false,
     EXTRA("exit", QUICK_NEITHER, "MPI_COMM_WORLD\\), from an atexit handler")},
    {"python/extra", "mpi_origin.py", NULL, true,
     EXTRA("extra", QUICK_OPENMPI, "rank 1 called comm.Barrier \\(MPI_Barrier\\) at", "extra")},
    {"python/finalizer", "mpi_origin.py", NULL, true,
     EXTRA("finalizer", QUICK_NEITHER, "inside comm.Barrier, from the finalizer __del__")},
    {"python/collector", "mpi_origin.py", NULL, true,
     EXTRA("collector", QUICK_NEITHER, "from the finalizer __del__")},
    {"python/atexit", "mpi_origin.py", NULL, true,
     EXTRA("exit", QUICK_NEITHER, "inside comm.Barrier, from an atexit handler")},
    {"python/pickled", "mpi_origin.py", NULL, true,
     EXTRA("pickled", QUICK_NEITHER, "inside comm.allreduce")},
    {"petsc", "mpi_petsc.c", WITH_LIBRARY("PETSc"), true,
     EXTRA("", QUICK_NEITHER, "rank 1 called VecNorm \\(MPI_Allreduce\\).* called VecDot", "petsc")},
    {"hdf5", "mpi_hdf5.c", WITH_LIBRARY("hdf5-openmpi"), true,
     {"", QUICK_NEITHER, 3, "skipped-collective", "1", "inside H5Dwrite, but rank 1 .* inside H5Fclose", "hdf5"}},
};
// clang-format on

static void test_program(const char *mpi, const void *data)
{
    const Program *program = data;
    const Parting *parting = &program->parting;
    if (program->build) {
        shell_ok("MPI=%s SOURCE=\"$FIXTURES/%s\"; %s", mpi, program->file, program->build);
    }
    g_autoptr(Output) job = hang_job_run(
        "", "mpirun.%s -n %d %s %s", mpi, parting->size,
        program->build ? "./app" : "/usr/bin/python3 \"$FIXTURES/mpi_origin.py\"", parting->name);
    assert_parting(job, parting, program->file);
}

static void test_program_in_open_mpi(gconstpointer program)
{
    test_program("openmpi", program);
}

static void test_python_version(const char *python, G_GNUC_UNUSED const void *data)
{
    shell_ok("mpicc.openmpi -fPIC -shared \"$FIXTURES/mpi_shim.c\" -o libshim.so");
    g_autoptr(Output) job =
        hang_job_run("", "mpirun.openmpi -n 3 %s \"$FIXTURES/mpi_ctypes.py\"", python);
    Parting parting = EXTRA("", QUICK_NEITHER, "parted at collective 2 ", "ctypes");
    // Where each thread has its own bytecode, Python's lines are not recorded.
    if (strstr(python, "3.14t")) {
        parting = (Parting)EXTRA("", QUICK_NEITHER, "have not called MPI_Barrier");
    }
    assert_parting(job, &parting, "mpi_ctypes.py");
}

// The library has the name of one that Rankle knows if it has line tables, and else any.
static void test_library_in_stacks(gconstpointer has_lines)
{
    shell_ok("L=%s; mpicc.openmpi -O2 -fPIC -shared %s -DLIBRARY \"$FIXTURES/mpi_library.c\" -o $L "
             "&& mpicc.openmpi -g \"$FIXTURES/mpi_library.c\" ./$L -o app",
             has_lines ? "libpetsc_mock.so" : "libgrid.so", has_lines ? "-g" : "-s");
    g_autoptr(Job) job = survey_start(3, "exec mpirun.openmpi -n 3 ./app");
    g_autofree char *line =
        g_strchomp(shell_output("sed -n '/at: library$/=' \"$FIXTURES/mpi_library.c\""));
    g_autofree char *expected =
        g_strconcat("waits in MPI_Allreduce, inside grid_norm, called by main:", line, NULL);
    survey_until(job, "",
                 ".verdict.details[]? | select(.ranks == \"1\") | \"\\(.text):\\(.line)\""
                 " | sub(\" on MPI_COMM_WORLD\"; \"\")",
                 expected);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(partings); i++) {
        hang_test_add(partings[i].name, partings[i].quick, test_parting, &partings[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        hang_test_add(failures[i].name, failures[i].quick, test_failure, &failures[i]);
    }
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(short_broadcasts); i++) {
        g_autofree char *path = g_strconcat("/", short_broadcasts[i].name, NULL);
        g_test_add_data_func(path, &short_broadcasts[i], test_in_open_mpi);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        const Program *program = &programs[i];
        g_autofree char *path = g_strconcat("/", program->title, NULL);
        if (!program->is_open_mpis) {
            hang_test_add(program->title, program->parting.quick, test_program, program);
        } else if (g_test_slow() || program->parting.quick) {
            g_test_add_data_func(path, program, test_program_in_open_mpi);
        }
    }
    g_test_add_data_func("/stacks/library-with-lines", "", test_library_in_stacks);
    if (g_test_slow()) {
        g_test_add_data_func("/stacks/stripped-library", NULL, test_library_in_stacks);
        python_test_add("python-version", test_python_version, NULL);
    }
    return suite_run();
}
