/* Takes time steps with an exchange between neighbours and some reductions, and then hangs.
 *
 *   hung skip    rank 1 leaves out a reduction and goes on to the next exchange
 *   hung ring    every rank receives before it sends
 */
#include <mpi.h>
#include <stdbool.h>
#include <string.h>

enum {
    STEPS = 100,
    HALO = 64,
};

static int rank, size;

static void exchange(bool receives_first)
{
    double in[HALO], out[HALO] = {0};
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    if (receives_first) {
        MPI_Recv(in, HALO, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Sendrecv(out, HALO, MPI_DOUBLE, right, 1, in, HALO, MPI_DOUBLE, left, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, HALO, MPI_DOUBLE, left, 2, in, HALO, MPI_DOUBLE, right, 2, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    bool skips = argc > 1 && strcmp(argv[1], "skip") == 0;
    double step_size = 1, energy = 0;
    for (int step = 0; step <= STEPS + 1; step++) {
        exchange(step == STEPS && !skips);
        MPI_Allreduce(MPI_IN_PLACE, &step_size, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
        MPI_Bcast(&step_size, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        if (step < STEPS || rank != 1) {
            MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
    }
    MPI_Finalize();
    return 0;
}
