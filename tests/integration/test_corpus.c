/* Correct programs give the same output, files and status under `rankle run` as alone. */
#include "support/hang_job.h"

#define MPI_PROGRAM(source, arguments)                                                             \
    "$MPICC -D_GNU_SOURCE -O2 -g -fopenmp \"$FIXTURES/" source "\" -o program -lm",                \
        "$MPIRUN -n 2 ./program " arguments
#define ORDINARY(name) name, MPI_PROGRAM("mpi_ordinary.c", name)
#define BYSTANDER(name) name, MPI_PROGRAM("mpi_bystanders.c", name)
#define CASE(name)                                                                                 \
    name, "cp \"$TESTS\"/cases/" name "/* . && eval \"$(jq -r .build case.json)\"",                \
        "sh -c \"$(jq -r .launch case.json)\""

typedef struct {
    const char *name, *build, *launch;
    Quick quick;
    bool is_mpich_only;
    int status;
    const char
        *normalise; // A command that takes out of both runs' files what varies from run to run.
} Program;

// The programs that wait do so for longer than Rankle needs to prove a deadlock.
static const Program corpus[] = {
    {ORDINARY("shared-file"), QUICK_MPICH},
    // Either MPI garbles or loses its own message on MPI_Abort now and then, also without Rankle.
    {ORDINARY("abort-with-success"), QUICK_BOTH,
     .normalise = "sed -i '/rankle/!d' {alone,watched}/stderr"},
    {ORDINARY("failing-child"), QUICK_MPICH},
    {ORDINARY("handlers"), QUICK_MPICH},
    {CASE("epoll-without-retry"), QUICK_NEITHER, true},
    // Both ranks print a word and a line end, which MPICH passes on in any order.
    {CASE("session-outlives-finalize"), QUICK_NEITHER, true,
     .normalise = "sed -zi 's/\\n//g' {alone,watched}/stdout"},
    {CASE("timer-thread-sends"), QUICK_OPENMPI},
    {CASE("worker-in-library")},
    {BYSTANDER("timed-wait")},
    {BYSTANDER("woken-by-child")},
    {BYSTANDER("woken-by-handler")},
    {BYSTANDER("async-read")},
    {BYSTANDER("task-to-come")},
    {BYSTANDER("generalised-request")},
    {BYSTANDER("polled-request"), QUICK_NEITHER, true},
    {"fortran", "$MPIFC -O2 -g \"$FIXTURES/heat.f90\" -o program", "$MPIRUN -n 2 ./program"},
    {"pipeline", "true", "sh -c 'seq 100000 | sort -r | tee sorted | tail -3; exit 3'", QUICK_MPICH,
     true, .status = 3},
};

// The two runs go at the same time, since they mostly wait.
static void test_program(const char *mpi, const void *data)
{
    const Program *program = data;
    shell_ok(
        "export DELAY=5 MPICC=mpicc.%s MPIFC=mpif90.%s MPIRUN=mpirun.%s; "
        "rm -rf alone watched && mkdir alone && (cd alone && %s) && cp -r alone watched || exit; "
        "play() { cd $1; shift; mkdir -p ../tmp.$BASHPID; "
        "  OMPI_MCA_orte_tmpdir_base=$SCRATCH/tmp.$BASHPID \"$@\" %s >stdout 2>stderr; "
        "  echo $? >status; sed -i 's/[0-9]\\+/N/g' stderr; }; "
        "play alone env & play watched \"$RANKLE\" run -- & wait",
        mpi, mpi, mpi, program->build, program->launch);
    if (program->normalise) {
        shell_ok("%s", program->normalise);
    }
    g_autoptr(Output) difference = shell("diff -r alone watched");
    g_assert_cmpstr(difference->out, ==, "");
    g_autofree char *status = shell_output("cat alone/status");
    g_autofree char *expected = g_strdup_printf("%d\n", program->status);
    g_assert_cmpstr(status, ==, expected);
}

static void test_under_mpich(gconstpointer program)
{
    test_program("mpich", program);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(corpus); i++) {
        const Program *program = &corpus[i];
        g_autofree char *path = g_strconcat("/", program->name, NULL);
        if (!program->is_mpich_only) {
            hang_test_add(program->name, program->quick, test_program, program);
        } else if (program->quick || g_test_slow()) {
            g_test_add_data_func(path, program, test_under_mpich);
        }
    }
    return suite_run();
}
