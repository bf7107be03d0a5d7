/* lock.h: gpu-api's locks, which a forked child must not inherit from another thread. */
#pragma once

/**
 * The one lock on the records. It is never held during a call of the GPU's runtime or of the
 * loader: a library's constructor may call the runtime, and takes this lock under the loader's.
 */
void rk_gpu_lock(void);
void rk_gpu_unlock(void);

/**
 * These go around dl_iterate_phdr(), whose lock glibc does not release in a forked child. They may
 * nest, and keep no thread waiting but one that forks.
 */
void rk_gpu_hold_off_forks(void);
void rk_gpu_allow_forks(void);

/** The handlers for pthread_atfork(). */
void rk_gpu_lock_before_fork(void);
void rk_gpu_unlock_in_parent(void);
void rk_gpu_unlock_in_child(void);
