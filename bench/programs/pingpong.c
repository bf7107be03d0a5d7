/* Two ranks pass 8 bytes back and forth.
 *
 *   pingpong [ROUND_TRIPS]     prints two one-way latencies in nanoseconds, each the median of
 *                              batches that take turns: by the usual calls, and past any tool
 *   pingpong --calls [CALLS]   makes CALLS calls (100 million) on each rank, with ever new tags,
 *                              and prints rank 0's resident KiB after a tenth and after all
 */
#include <dlfcn.h>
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

typedef struct {
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Recv) *receive;
} Calls;

static void bounce(Calls calls, int rank, long round_trips)
{
    double ball = 0;
    for (long i = 0; i < round_trips; i++) {
        if (rank == 0) {
            calls.send(&ball, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
            calls.receive(&ball, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            calls.receive(&ball, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            calls.send(&ball, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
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
    void *library = dlopen("libmpi.so", RTLD_NOW);
    const Calls ways[] = {{MPI_Send, MPI_Recv},
                          {dlsym(library, "MPI_Send"), dlsym(library, "MPI_Recv")}};
    long batch = round_trips / BATCHES + 1;
    double seconds[2][BATCHES];
    bounce(ways[0], rank, batch);
    for (int i = 0; i < 2 * BATCHES; i++) {
        double start = MPI_Wtime();
        bounce(ways[i % 2], rank, batch);
        seconds[i % 2][i / 2] = MPI_Wtime() - start;
    }
    for (int way = 0; rank == 0 && way < 2; way++) {
        qsort(seconds[way], BATCHES, sizeof **seconds, compare_doubles);
        printf("%.2f\n", seconds[way][BATCHES / 2] / (double)batch / 2 * 1e9);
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
