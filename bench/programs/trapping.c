/* An MPI job that says when it has started, and then times a loop of the given length. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

const char *name = "heat";
volatile double total;

static void started(void)
{
    puts("started");
    (void)fflush(stdout);
}

static void add(long i)
{
    total += (double)i;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    started();
    long count = strtol(argv[1], NULL, 10);
    add(0); // The first pass is when debuggers prepare.
    double start = MPI_Wtime();
    for (long i = 1; i <= count; i++) {
        add(i);
    }
    printf("seconds %f\n", MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
