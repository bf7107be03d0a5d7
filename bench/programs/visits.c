// visits ROWS COLUMNS VISITS NOISE: shares out a grid by rows, and passes one line so many times.
// Rank 0 writes the mean time from one pass to the next to the file "visit_seconds".
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void visit(const double *grid, long rows, long columns)
{
    __asm__ volatile("" : : "r"(grid), "r"(rows), "r"(columns) : "memory");
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long rows = strtol(argv[1], NULL, 10) / size, columns = strtol(argv[2], NULL, 10);
    long visits = strtol(argv[3], NULL, 10);
    double *grid = calloc(rows * columns, sizeof *grid), noise = strtod(argv[4], NULL), start = 0;
    for (long i = 0; i < rows * columns; i++) {
        grid[i] = (double)(rank * rows * columns + i) + noise;
    }
    // The first pass waits for the other run to start.
    for (long i = 0; i <= visits; i++) {
        start = i == 1 ? MPI_Wtime() : start;
        visit(grid, rows, columns);
    }
    FILE *file = rank == 0 ? fopen("visit_seconds", "w") : NULL;
    if (file) {
        (void)fprintf(file, "%f\n", (MPI_Wtime() - start) / (double)visits);
        (void)fclose(file);
    }
    free(grid);
    return MPI_Finalize();
}
