/* A library that runs tick.h in a thread of its own, on the file "pauses". */
#include "tick.h"

#include <pthread.h>
#include <sys/prctl.h>

static void *run(void *rank)
{
    tick("pauses", (int)(intptr_t)rank);
    return NULL;
}

void start_ticking(int rank)
{
    pthread_t thread;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_create(&thread, NULL, run, (void *)(intptr_t)rank);
}
