/* Gives Valgrind one error to report. */
#include <stdlib.h>

int main(int argc, char **argv)
{
    char **copy = calloc(argc, sizeof *copy);
    copy[argc] = argv[0];
    free(copy);
    return 0;
}
