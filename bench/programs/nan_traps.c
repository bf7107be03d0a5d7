/* Prints the seconds that a loop takes: plain arithmetic, or with an argument comparisons with a
 * NaN, each of which raises the invalid exception. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    ROOTS = 100 * 1000 * 1000,
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    long n_comparisons = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    volatile double missing = NAN;
    double sum = 0, start = now();
    for (long i = 0; i < n_comparisons; i++) {
        sum += missing < (double)i;
    }
    for (long i = 0; i < ROOTS && !n_comparisons; i++) {
        sum += sqrt((double)i);
    }
    printf("took %.9f for %g\n", now() - start, sum);
    return 0;
}
