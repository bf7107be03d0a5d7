/* A preload that appends each process's peak resident size, as it exits, to $PEAK_MEMORY_LOG.
 * wait4 gives only the largest process of a tree, and we want their sum. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((destructor)) static void log_peak_memory(void)
{
    const char *path = getenv("PEAK_MEMORY_LOG");
    FILE *status = fopen("/proc/self/status", "r");
    FILE *log = path ? fopen(path, "a") : NULL;
    for (char line[256]; status && log && fgets(line, sizeof line, status);) {
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0) {
            fputs(line, log);
            fflush(log);
        }
    }
}
