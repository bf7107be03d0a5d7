#include "rank/gpu_api/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t forks = PTHREAD_RWLOCK_INITIALIZER;

void rk_gpu_lock(void)
{
    pthread_mutex_lock(&lock);
}

void rk_gpu_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void rk_gpu_hold_off_forks(void)
{
    pthread_rwlock_rdlock(&forks);
}

void rk_gpu_allow_forks(void)
{
    pthread_rwlock_unlock(&forks);
}

void rk_gpu_lock_before_fork(void)
{
    pthread_rwlock_wrlock(&forks);
    rk_gpu_lock();
}

void rk_gpu_unlock_in_parent(void)
{
    rk_gpu_unlock();
    pthread_rwlock_unlock(&forks);
}

// The child's thread has another id than the one that took the lock for writing.
void rk_gpu_unlock_in_child(void)
{
    rk_gpu_unlock();
    forks = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}
