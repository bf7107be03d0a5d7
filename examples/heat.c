/* Heat spreads along a rod that is split between the ranks. The program hangs: once in a while
 * rank 3 asks its neighbour for an edge that the neighbour does not send. */
#include <mpi.h>
#include <stdio.h>
#include <sys/prctl.h>

enum {
    CELLS = 100,
    STEPS = 20,
    EDGE_TAG = 1,
    REFINE_TAG = 7
};

static int rank, size;
static double rod[CELLS + 2];

static void exchange(void)
{
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Sendrecv(&rod[CELLS], 1, MPI_DOUBLE, right, EDGE_TAG, &rod[0], 1, MPI_DOUBLE, left,
                 EDGE_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void refine(void)
{
    double *edge = &rod[CELLS + 1];
    MPI_Recv(edge, 1, MPI_DOUBLE, rank + 1, REFINE_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double relax(void)
{
    double heat = 0, total;
    for (int i = 1; i <= CELLS; i++) {
        rod[i] = (rod[i - 1] + rod[i] + rod[i + 1]) / 3;
        heat += rod[i];
    }
    MPI_Allreduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

int main(int argc, char **argv)
{
    // Where Yama restricts ptrace, this lets `rankle stacks` in. `rankle run` does not need it.
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    rod[1] = 100;
    for (int step = 0; step < STEPS; step++) {
        exchange();
        if (rank == 3 && step == 2) {
            refine();
        }
        double total = relax();
        if (rank == 0) {
            printf("step %d: heat %.1f\n", step, total);
            fflush(stdout);
        }
    }
    MPI_Finalize();
    return 0;
}
