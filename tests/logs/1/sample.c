/* The program of rank-0.log, a log in version 1 of the format. Change neither. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char text[16] = "";
    int fd = open("greeting", O_RDONLY);
    ssize_t size = read(fd, text, sizeof text - 1);
    printf("= %s %zd %s %s\n", text, size, argv[argc - 1], getenv("SETTING"));
    printf("= %ld\n", (long)time(NULL));
    return 0;
}
