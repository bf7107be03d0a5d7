/* An MPI job that hangs. Usage: waiting sleep | spin | odd | tick FILE */
#include "tick.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

static void spin(void)
{
    for (volatile unsigned turns = 0;; turns++) {
    }
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("ready\n");
    fflush(stdout);
    if (argc == 3 && strcmp(argv[1], "tick") == 0) {
        tick(argv[2], rank);
    } else if (argc == 2 && strcmp(argv[1], "spin") == 0) {
        spin();
    } else if (argc == 2 && strcmp(argv[1], "odd") == 0 && rank > 0) {
        MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    } else {
        pause();
    }
    return 1;
}
