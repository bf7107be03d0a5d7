/* sweeps CELLS SWEEPS: relaxes an array. Half-way through it also writes `late` once, which has a
 * page to itself, and just before the end it writes `recent`, which shares one with a busy counter.
 */
#include <stdlib.h>

struct {
    volatile long n_sweeps, recent;
} busy;
_Alignas(4096) volatile long late[512];
double *cells;

__attribute__((noinline)) void begin(void)
{
    busy.n_sweeps = 0;
}

__attribute__((noinline)) void end(void)
{
    busy.n_sweeps++;
}

int main(int argc, char **argv)
{
    long size = argc > 2 ? atol(argv[1]) : 3, n_sweeps = argc > 2 ? atol(argv[2]) : 1;
    cells = calloc(size, sizeof *cells);
    begin();
    for (long sweep = 0; sweep < n_sweeps; sweep++) {
        for (long i = 1; i < size - 1; i++) {
            cells[i] = (cells[i - 1] + cells[i + 1]) / 2 + 1;
        }
        if (sweep == n_sweeps / 2) {
            late[0] = 1;
        }
        if (sweep == n_sweeps - n_sweeps / 200 - 1) {
            busy.recent = 1;
        }
        busy.n_sweeps++;
    }
    end();
    return 0;
}
