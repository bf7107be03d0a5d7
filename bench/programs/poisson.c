/* Solves Poisson's equation on a square by conjugate gradients, with a strip for each rank. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 512,
    ROWS = 128,
    CELLS = WIDTH * (ROWS + 2),
};

static double x[CELLS], residual[CELLS], direction[CELLS], product[CELLS];

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (int i = WIDTH; i < CELLS - WIDTH; i++) {
        sum += a[i] * b[i];
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static void shift(const double *from, int to_rank, double *into, int from_rank)
{
    MPI_Sendrecv(from, WIDTH, MPI_DOUBLE, to_rank, 0, into, WIDTH, MPI_DOUBLE, from_rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void apply_laplacian(double *p, int up, int down)
{
    shift(p + WIDTH, up, p + CELLS - WIDTH, down);
    shift(p + CELLS - WIDTH - WIDTH, down, p, up);
    for (int row = 1; row <= ROWS; row++) {
        for (int i = row * WIDTH + 1; i < (row + 1) * WIDTH - 1; i++) {
            product[i] = 4 * p[i] - p[i - 1] - p[i + 1] - p[i - WIDTH] - p[i + WIDTH]; // innermost
        }
    }
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = WIDTH; i < CELLS - WIDTH; i++) {
        direction[i] = residual[i] = i % WIDTH > 0 && i % WIDTH < WIDTH - 1;
    }
    double start = MPI_Wtime(), norm = dot(residual, residual);
    for (long step = argc > 1 ? strtol(argv[1], NULL, 10) : 1; step > 0; step--) {
        apply_laplacian(direction, rank > 0 ? rank - 1 : MPI_PROC_NULL,
                        rank + 1 < size ? rank + 1 : MPI_PROC_NULL);
        double length = norm / dot(direction, product), before = norm;
        for (int i = WIDTH; i < CELLS - WIDTH; i++) {
            x[i] += length * direction[i];
            residual[i] -= length * product[i];
        }
        norm = dot(residual, residual);
        for (int i = WIDTH; i < CELLS - WIDTH; i++) {
            direction[i] = residual[i] + norm / before * direction[i];
        }
    }
    if (rank == 0) {
        printf("took %.6f, with the residual %g\n", MPI_Wtime() - start, norm);
    }
    MPI_Finalize();
    return 0;
}
