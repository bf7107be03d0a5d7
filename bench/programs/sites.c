/* Passes COUNT times through each kind of place that a patch can be at, and prints the time. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

volatile long limit = -2;
volatile double level = 0.25;

__attribute__((noinline)) static void callee(void)
{
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    struct timespec start = {0}, end;
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    // The first pass is left out, since it is the one at which Rankle puts its patch in.
    for (volatile long i = -1; i < count; i++) {
        if (i == 0) {
            clock_gettime(CLOCK_MONOTONIC, &start);
        }
        __asm__ volatile("at_long: mov $1, %%eax\n"
                         // The next instruction is a jump's target, so only a short jump fits.
                         "at_short: test %%eax, %%eax\n"
                         "1: jz 1b\n"
                         ".fill 4, 4, 0x00401f0f\n"
                         "at_call: call %P0\n"
                         :
                         : "i"(callee)
                         : "rax", "cc");
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("took %.9f\n",
           (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9);
    return 0;
}
