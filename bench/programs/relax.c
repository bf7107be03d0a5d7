/* A correct job that computes for STEPS steps, and exchanges after every PERIOD of them. */
#include <mpi.h>
#include <stdlib.h>

enum {
    CELLS = 200000,
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double *field = calloc(CELLS, sizeof *field), total = 0;
    long period = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    for (long step = argc > 1 ? strtol(argv[1], NULL, 10) : 1; step > 0; step--) {
        field[0] = total + 1;
        for (int i = 1; i < CELLS - 1; i++) {
            field[i] = (field[i - 1] + field[i + 1] + 1) / 2;
        }
        if (step % period == 0) {
            MPI_Allreduce(&field[CELLS / 2], &total, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
        }
    }
    free(field);
    MPI_Finalize();
    return 0;
}
