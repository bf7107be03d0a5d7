/* An MPI job with lines to step through. */
#include <mpi.h>

static long work(int rank)
{
    long sum = rank;
    for (int i = 0; i < 1000; i++) {
        sum += i;
    }
    return sum;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long sum = work(rank);
    MPI_Finalize();
    return sum < 0;
}
