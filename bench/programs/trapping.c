/* Times a loop of the given length. With the length 0 it is an MPI job that says when it has
 * started. The loop goes without MPI, since gdb 13 fails on a call in a condition beside its
 * threads. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    long count = strtol(argv[1], NULL, 10);
    if (count == 0) {
        MPI_Init(&argc, &argv);
        started();
        return MPI_Finalize();
    }
    add(0); // The first pass is when debuggers prepare.
    double start = now();
    for (long i = 1; i <= count; i++) {
        add(i);
    }
    printf("seconds %f\n", now() - start);
    return 0;
}
