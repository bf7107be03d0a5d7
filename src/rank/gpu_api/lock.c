#include "rank/gpu_api/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void rk_gpu_lock(void)
{
    pthread_mutex_lock(&lock);
}

void rk_gpu_unlock(void)
{
    pthread_mutex_unlock(&lock);
}
