/* python_native_threads.h: notices a thread of a library's that is about to run Python, as for a
 * callback or for a backward pass on a GPU.
 *
 * Python gives such a thread no trace function, and has no event for it. So the libraries'
 * references to the functions that take the GIL are pointed at wrappers. Preloading those would not
 * do, since the program's own definitions come first where Python is linked statically. */
#pragma once

/** From now on the libraries call @enter whenever they have taken the GIL. Call it again after
 * others have been loaded. */
void rk_python_native_threads_watch(void (*enter)(void));

/** Gives the libraries Python's own functions again. */
void rk_python_native_threads_unwatch(void);
