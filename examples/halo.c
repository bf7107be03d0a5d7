/* Each rank hands one number to its right neighbour. The program ends well on most machines, but it
 * has two mistakes in its MPI calls, which docs/guide/mpi.md finds. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    int mine = 10 * rank;
    float theirs;
    MPI_Send(&mine, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
    MPI_Recv(&theirs, 1, MPI_FLOAT, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("rank %d got %g\n", rank, theirs);
    MPI_Finalize();
    return 0;
}
