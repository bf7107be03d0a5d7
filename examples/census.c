/* Each rank counts the digits in its own file. The guide in docs/ finds its two bugs. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void count_digits(int rank, int *counts)
{
    char name[32];
    snprintf(name, sizeof name, "part%d.txt", rank);
    FILE *file = fopen(name, "r");
    for (int digit; fscanf(file, "%1d", &digit) == 1;) {
        counts[digit]++;
    }
    fclose(file);
}

int main(int argc, char **argv)
{
    int rank, zeros;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int *counts = calloc(9, sizeof *counts);
    count_digits(rank, counts);
    MPI_Allreduce(&counts[0], &zeros, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    free(counts);
    MPI_Finalize();
    return 0;
}
