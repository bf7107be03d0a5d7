/* Works for two seconds, and prints the microseconds that one piece of work has taken. The argument
 * is the rate in Hz of a timer that runs meanwhile, or "threads", where a piece is a short thread.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#define DURATION_US 2e6

static volatile sig_atomic_t ticks;
static volatile double value = 2;

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void count_tick(int number)
{
    (void)number;
    ticks++;
}

static void *compute(void *unused)
{
    for (int i = 0; i < 200; i++) {
        value = value * 0.999 + 1;
    }
    return unused;
}

int main(int argc, char **argv)
{
    long rate = argc > 1 ? strtol(argv[1], NULL, 10) : 0, pieces = 0;
    if (rate > 1) {
        struct timeval period = {0, 1000000 / rate};
        signal(SIGALRM, count_tick);
        setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    } else if (argc < 2 || strcmp(argv[1], "threads") != 0) {
        return 2;
    }
    double started_us = now_us();
    do {
        pthread_t thread;
        if (rate) {
            compute(NULL);
        } else if (pthread_create(&thread, NULL, compute, NULL) || pthread_join(thread, NULL)) {
            return 1;
        }
        pieces++;
    } while (now_us() < started_us + DURATION_US);
    printf("%f\n", (now_us() - started_us) / (double)pieces);
    return rate && !ticks;
}
