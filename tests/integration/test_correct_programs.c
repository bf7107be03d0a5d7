/* Correct programs that stand still for longer than a proof takes are stalls, never deadlocks. */
#include "support/hang_job.h"

typedef struct {
    const char *name;
    Quick quick;
    const char *regex;
} Program;

static const Program programs[] = {
    {"slow-rank", QUICK_MPICH, "MPI_Allreduce for rank 2, which runs outside MPI"},
    {"long-io", QUICK_NEITHER, "MPI_Bcast for rank 2, which sleeps outside MPI"},
    {"huge-message", QUICK_OPENMPI, "has found its match, so data may be under way"},
    {"stopped-receiver", QUICK_MPICH, "for rank 1, which is stopped"},
    {"any-source", QUICK_OPENMPI, "MPI_Recv for rank 2, which runs outside MPI"},
    {"wait-any", QUICK_NEITHER, "MPI_Waitany for rank 2, which runs outside MPI"},
    {"polling-loop", QUICK_MPICH, "rank 0 is polling"},
    {"other-thread", QUICK_OPENMPI, "rank 0 has another thread that may still act"},
    {"unrecorded-call", QUICK_MPICH, "MPI_Win_wait for rank 2, which runs outside MPI"},
    {"finalize-callback", QUICK_NEITHER, "for rank 0, which is in MPI_Finalize"},
};

static void test_stalls(const char *mpi, const void *data)
{
    const Program *program = data;
    hang_job_build(mpi, "mpi_correct");
    g_autoptr(Output) job = hang_job_run(KILL_WHEN_QUIET, "mpirun.%s -n 3 ./mpi_correct.%s %s", mpi,
                                         mpi, program->name);
    assert_hang(job, "likely stall", program->regex);
}

// Nothing but its file's name tells such code from the MPI library's own.
static void test_in_stripped_library(const char *mpi, const void *scenario)
{
    shell_ok("mpicc.%s -D_GNU_SOURCE -pthread -shared -fPIC -s \"$FIXTURES/mpi_correct.c\" "
             "-o libsolver.so && mpicc.%s ./libsolver.so -o hollow",
             mpi, mpi);
    g_autoptr(Output) job =
        hang_job_run(KILL_WHEN_QUIET, "mpirun.%s -n 3 ./hollow %s", mpi, (const char *)scenario);
    assert_hang(job, "likely stall", "rank 1 waits in MPI_Recv for rank 0");
}

static void test_starved_receiver(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_correct");
    g_autoptr(Output) job =
        hang_job_run("", "mpirun.%s -n 3 ./mpi_correct.%s starved-receiver", mpi, mpi);
    assert_finished(job);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        hang_test_add(programs[i].name, programs[i].quick, test_stalls, &programs[i]);
    }
    hang_test_add("library-thread", QUICK_NEITHER, test_in_stripped_library, "other-thread");
    hang_test_add("library-callback", QUICK_NEITHER, test_in_stripped_library, "finalize-callback");
    hang_test_add("starved-receiver", QUICK_NEITHER, test_starved_receiver, NULL);
    return suite_run();
}
