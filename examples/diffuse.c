/* Heat spreads through a wall of several materials. With 4 ranks the total comes out as NaN;
 * docs/guide/debugger.md finds out why. */
#include <mpi.h>
#include <stdio.h>

enum {
    CELLS = 8, // For each rank, besides one at either end that belongs to a neighbour.
    STEPS = 50,
};

static double heat[CELLS + 2], width[CELLS + 2];

static void set_up(int rank)
{
    for (int i = 0; i < CELLS + 2; i++) {
        int layer = (rank * CELLS + i) / 10;
        width[i] = 2 / (layer + 1); // NOLINT(bugprone-integer-division): the bug.
        heat[i] = rank == 0 ? 100 : 0;
    }
}

static void advance(void)
{
    for (int i = 1; i <= CELLS; i++) {
        double flow = (heat[i - 1] - 2 * heat[i] + heat[i + 1]) / width[i];
        heat[i] += 0.1 * flow;
    }
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int right = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    set_up(rank);
    for (int step = 0; step < STEPS; step++) {
        MPI_Sendrecv(&heat[CELLS], 1, MPI_DOUBLE, right, 0, &heat[0], 1, MPI_DOUBLE, left, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        advance();
    }
    double total;
    MPI_Reduce(&heat[1], &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("total %g\n", total);
    }
    MPI_Finalize();
    return 0;
}
