/* lock.h: the one lock on gpu-api's records.
 *
 * It is never held during a call of the GPU's runtime or of the loader. A library's constructor
 * may call the runtime, and so takes this lock while it holds the loader's. */
#pragma once

void rk_gpu_lock(void);
void rk_gpu_unlock(void);
