/* An MPI job that hangs. Usage: waiting sleep | spin | tick FILE
 *
 * With "tick" the ranks wake every 2 ms. Each keeps in its word of FILE the longest time, in
 * nanoseconds, between two ticks with a stop between them. That is an upper bound of its pause. */
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    int64_t time_ns;
    long sleeps; // The kernel counts a ptrace stop as one, but no wait for the processor.
} Tick;

static Tick read_tick(void)
{
    struct rusage usage;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    getrusage(RUSAGE_THREAD, &usage);
    return (Tick){now.tv_sec * INT64_C(1000000000) + now.tv_nsec, usage.ru_nvcsw};
}

static void tick(const char *path, int rank)
{
    volatile int64_t *longest_ns = mmap(NULL, (rank + 1) * sizeof *longest_ns,
                                        PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    for (Tick last = read_tick(), now; longest_ns != MAP_FAILED; last = now) {
        usleep(2000);
        now = read_tick();
        if (now.sleeps > last.sleeps + 1 && now.time_ns - last.time_ns > longest_ns[rank]) {
            longest_ns[rank] = now.time_ns - last.time_ns;
        }
    }
}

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
    } else {
        pause();
    }
    return 1;
}
