/* coroutine.h: a function that runs on a stack of its own, and can be suspended. Only task.c uses
 * this. */
#pragma once

#include <stdbool.h>

typedef struct RkCoroutine RkCoroutine;

/** The function does not begin before the first rk_coroutine_resume(). */
RkCoroutine *rk_coroutine_new(void (*run)(void *data), void *data);

/** Frees a coroutine that has returned. */
void rk_coroutine_free(RkCoroutine *coroutine);

/** Runs @coroutine until it suspends itself or returns. Returns true if it has returned. */
bool rk_coroutine_resume(RkCoroutine *coroutine);

/** Called by @coroutine itself: goes back to the caller of rk_coroutine_resume(). */
void rk_coroutine_suspend(RkCoroutine *coroutine);
