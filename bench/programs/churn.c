/* Allocates and frees small blocks, and prints the nanoseconds of processor time for each pair. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    N_BLOCKS = 1000,
    N_PAIRS = 2000000,
};

static void *volatile blocks[N_BLOCKS];

int main(void)
{
    clock_t start = clock();
    for (size_t i = 0; i < N_PAIRS; i++) {
        free(blocks[i % N_BLOCKS]);
        blocks[i % N_BLOCKS] = malloc(16 + i % 199);
    }
    printf("took %f\n", 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / N_PAIRS);
    return 0;
}
