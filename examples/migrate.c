/* Particles move from rank to rank. One rank crashes, long after the bug;
 * docs/guide/replay.md finds it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    long arrived[8];
    double *energy;
} cell;

static void take_particles(int rank, int size, int step)
{
    int leaving = rank == 1 && step == 40 ? 9 : 5, arriving;
    MPI_Sendrecv(&leaving, 1, MPI_INT, (rank + 1) % size, 0, &arriving, 1, MPI_INT, MPI_ANY_SOURCE,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < arriving; i++) {
        cell.arrived[i] = step;
    }
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    cell.energy = calloc(1, sizeof *cell.energy);
    for (int step = 0; step < 100; step++) {
        take_particles(rank, size, step);
    }
    printf("energy %g\n", *cell.energy);
    MPI_Finalize();
    return 0;
}
