/* Holds an array of 100 MB, whose greatest element is 42. */
#include <stdlib.h>

enum {
    LENGTH = 12500000,
};

static double ready(const double *u, long n)
{
    return u[n - 1];
}

int main(void)
{
    double *u = malloc(LENGTH * sizeof *u);
    for (long i = 0; u && i < LENGTH; i++) {
        u[i] = (double)(i % 43);
    }
    int status = !u || ready(u, LENGTH) < 0;
    free(u);
    return status;
}
