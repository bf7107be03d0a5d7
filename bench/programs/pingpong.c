/* Two ranks pass 8 bytes back and forth.
 *
 *   pingpong [ROUND_TRIPS]     prints the one-way latency in nanoseconds: the median of batches
 *   pingpong --calls [CALLS]   makes CALLS calls (100 million) on each rank, with ever new tags,
 *                              and prints rank 0's resident KiB after a tenth and after all
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    BATCHES = 101,
    TAGS = 32767, // The most that every MPI allows.
    CALLS_PER_EXCHANGE = 3,
};

static void bounce(int rank, long round_trips)
{
    double ball = 0;
    for (long i = 0; i < round_trips; i++) {
        if (rank == 0) {
            MPI_Send(&ball, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(&ball, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Recv(&ball, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(&ball, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        }
    }
}

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void measure_latency(int rank, long round_trips)
{
    long batch = round_trips / BATCHES + 1;
    double seconds[BATCHES];
    bounce(rank, batch);
    for (int i = 0; i < BATCHES; i++) {
        double start = MPI_Wtime();
        bounce(rank, batch);
        seconds[i] = MPI_Wtime() - start;
    }
    qsort(seconds, BATCHES, sizeof *seconds, compare_doubles);
    if (rank == 0) {
        printf("%.2f\n", seconds[BATCHES / 2] / (double)batch / 2 * 1e9);
    }
}

static long exchange_and_get_kib(int rank, long calls)
{
    double in, out = 0;
    for (long i = 0; i < calls / CALLS_PER_EXCHANGE; i++) {
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_DOUBLE, 1 - rank, (int)(i % TAGS), MPI_COMM_WORLD, &request);
        MPI_Send(&out, 1, MPI_DOUBLE, 1 - rank, (int)(i % TAGS), MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void measure_memory(int rank, long calls)
{
    long early_kib = exchange_and_get_kib(rank, calls / 10);
    long late_kib = exchange_and_get_kib(rank, calls - calls / 10);
    if (rank == 0) {
        printf("%ld %ld\n", early_kib, late_kib);
    }
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != 2) {
        fprintf(stderr, "pingpong needs 2 ranks, not %d\n", size);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    if (argc > 1 && strcmp(argv[1], "--calls") == 0) {
        measure_memory(rank, argc > 2 ? strtol(argv[2], NULL, 10) : 100000000);
    } else {
        measure_latency(rank, argc > 1 ? strtol(argv[1], NULL, 10) : 1000000);
    }
    MPI_Finalize();
    return 0;
}
