/* Hangs on windows, files, persistent and partitioned requests and among neighbours, and correct
 * programs that look like them. */
#include "support/hang_job.h"

#include <string.h>

typedef struct {
    const char *name;
    Quick quick;
    const char *verdict, *cause, *culprits;
    const char *regex;
    const char *mark;     // Of the culprits' line, if it is not @name; "" for none.
    const char *only_mpi; // If the other lacks the calls, or the options.
    const char *options;  // For mpirun.
} Hang;

#define PROVEN "proven deadlock"
#define OPEN_MPI(component) .only_mpi = "openmpi", .options = "--mca " component

static const Hang hangs[] = {
    {"lock-all-kept", QUICK_NEITHER, PROVEN, "lock-held", "0,2",
     "anks 0,2 hold a shared lock on all ranks .* rank 1 waits for it"},
    {"lock-order", QUICK_NEITHER, PROVEN, "lock-held", "0-1",
     "ank 0 holds the exclusive lock on rank 0 .*rank 1 holds a lock", ""},
    {"lock-and-receive", QUICK_MPICH, PROVEN, "lock-held", "1",
     "ank 1 holds the exclusive lock on rank 2 \\(a window from MPI_Win_allocate\\)"},
    {"lock-and-sleep", QUICK_NEITHER, "likely stall", "lock-held", "2",
     "ank 2 holds the exclusive lock on rank 0 .* ranks 0-1 wait for it"},
    {"flag-never-set", QUICK_NEITHER, "likely stall", "skipped-collective", "1",
     "ank 1 has not called MPI_Win_free", ""},
    {"no-complete", QUICK_OPENMPI, PROVEN, "unmatched-epoch", "2",
     "ank 2 has not called MPI_Win_complete for epoch 2 with rank 0"},
    {"no-post", QUICK_NEITHER, PROVEN, "unmatched-epoch", "0",
     "ank 0 has not called MPI_Win_post for epoch 2 with rank 1"},
    {"win-test", QUICK_NEITHER, "likely stall", "unmatched-epoch", "2",
     "polls with MPI_Win_test for rank 2 to complete"},
    {"no-open", QUICK_NEITHER, "likely stall", "skipped-collective", "1",
     "ank 1 has not called MPI_File_open"},
    {"no-set-view", QUICK_NEITHER, "likely stall", "skipped-collective", "1",
     "ank 1 has not called MPI_File_set_view, collective 2 on the file field.dat"},
    {"after-files", QUICK_MPICH, PROVEN, "skipped-collective", "2",
     "ank 2 has not called MPI_Barrier, collective 3 on MPI_COMM_WORLD"},
    {"no-start", QUICK_OPENMPI, PROVEN, "skipped-collective", "1",
     "ank 1 has not called MPI_Start, collective 3 on a request from MPIX?_Allreduce_init"},
    {"no-neighbour", QUICK_NEITHER, PROVEN, "skipped-collective", "1",
     "ank 1 has not called MPI_Neighbor_allgather"},
    {"no-graph-neighbour", QUICK_NEITHER, PROVEN, "skipped-collective", "2",
     "ank 2 has not called MPI_Neighbor_alltoall", ""},
    {"no-pready", QUICK_MPICH, PROVEN, "unready-partitions", "0",
     "ank 0 has not marked 1 partition of its send to rank 1 \\(tag 9\\)", .only_mpi = "mpich"},
    {"after-exchanges", QUICK_NEITHER, PROVEN, NULL, NULL,
     "MPI_Wait for rank 2 \\(MPI_Isendrecv, tag 3", .only_mpi = "mpich"},

    // This component takes a lock, and waits for a post, only when it must.
    {"lock-and-receive", QUICK_NEITHER, PROVEN, "lock-held", "1",
     "rank 0 waits in MPI_Win_flush for rank 1 to unlock", OPEN_MPI("osc pt2pt")},
    {"no-post", QUICK_NEITHER, PROVEN, "unmatched-epoch", "0", "has not called MPI_Win_post",
     OPEN_MPI("osc pt2pt")},
    // ROMIO makes MPI calls of its own, from a library apart from MPI's.
    {"after-files", QUICK_NEITHER, PROVEN, "skipped-collective", "2",
     "ank 2 has not called MPI_Barrier, collective 3 on MPI_COMM_WORLD", OPEN_MPI("io romio321")},
    {"no-set-view", QUICK_NEITHER, "likely stall", "skipped-collective", "1",
     "ank 1 has not called MPI_File_set_view", OPEN_MPI("io romio321")},
};

static Output *play(const char *mpi, const char *options, const char *launcher_options,
                    const char *scenario)
{
    hang_job_build(mpi, "mpi_every_wait");
    return hang_job_run(options, "mpirun.%s %s -n 3 ./mpi_every_wait.%s %s", mpi,
                        launcher_options ? launcher_options : "", mpi, scenario);
}

static void test_hang(const char *mpi, const void *data)
{
    const Hang *hang = data;
    if (hang->only_mpi && !g_str_equal(mpi, hang->only_mpi)) {
        g_test_skip("does not apply: it is about another MPI");
        return;
    }
    g_autoptr(Output) job = play(mpi, hang_job_options(hang->verdict), hang->options, hang->name);
    assert_hang(job, hang->verdict, hang->regex);
    if (!hang->cause) {
        return;
    }
    g_autofree char *cause = hang_job_query(".verdict.cause.kind");
    g_assert_cmpstr(cause, ==, hang->cause);
    if (g_strcmp0(hang->mark, "") != 0) {
        assert_culprit(hang->culprits, "mpi_every_wait.c", hang->mark ? hang->mark : hang->name);
    } else {
        g_autofree char *ranks = hang_job_query("[.verdict.culprits[].ranks] | join(\",\")");
        g_assert_cmpstr(ranks, ==, hang->culprits);
    }
}

static void test_sound(const char *mpi, const void *scenario)
{
    g_autoptr(Output) job = play(mpi, "", NULL, scenario);
    assert_finished(job);
}

static void test_fetches_are_progress(const char *mpi, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Output) job = play(mpi, KILL_WHEN_QUIET, NULL, "sound-fetches");
    assert_finished(job);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(hangs); i++) {
        const char *component = hangs[i].options ? strrchr(hangs[i].options, ' ') + 1 : NULL;
        g_autofree char *name = g_strjoin("-", hangs[i].name, component, NULL);
        hang_test_add(name, hangs[i].quick, test_hang, &hangs[i]);
    }
    static const char *const sound[] = {"sound-lock", "sound-epochs", "sound-starts"};
    for (size_t i = 0; i < G_N_ELEMENTS(sound); i++) {
        hang_test_add(sound[i], QUICK_NEITHER, test_sound, sound[i]);
    }
    hang_test_add("sound-fetches", QUICK_NEITHER, test_fetches_are_progress, NULL);
    return suite_run();
}
