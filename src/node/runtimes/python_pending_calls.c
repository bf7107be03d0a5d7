#include "node/runtimes/python_pending_calls.h"

enum {
    MAX_CALLS = 32,
    // Up to 3.12 the lock is a pointer to a semaphore. The queue's two indexes follow its calls.
    INDEXES_AFTER_SEMAPHORE = 528,
    // In 3.13 it is a PyMutex, and the queue's capacity follows.
    MUTEX_VERSION = 13,
    CAPACITY_AFTER_MUTEX = 8,
    MUTEX_LOCKED_BIT = 1,
};

// Returns the address of the lock in the struct _pending_calls of the main thread.
static uint64_t find_lock(const RkPython *python)
{
    static const struct {
        bool is_in_interpreter; // Else it is in _PyRuntime.
        uint16_t offset;
    } locks[] = {[8] = {false, 608}, [9] = {true, 80},     [10] = {true, 80},
                 [11] = {true, 112}, [12] = {false, 2024}, [13] = {false, 2672}};
    RkHeap *heap = python->heap;
    uint32_t minor = heap->layout.minor;
    if (minor >= G_N_ELEMENTS(locks)) {
        return 0;
    }
    uint64_t runtime = python->interpreter.runtime;
    return locks[minor].offset +
           (locks[minor].is_in_interpreter
                ? rk_heap_word(heap, runtime + heap->layout.runtime_interpreters)
                : runtime);
}

// No table of the interpreter's has these offsets, so the neighbouring fields must confirm them.
bool rk_python_pending_calls_are_locked(const RkPython *python)
{
    RkHeap *heap = python->heap;
    uint64_t lock = find_lock(python);
    if (heap->layout.minor == MUTEX_VERSION) {
        return rk_heap_int(heap, lock + CAPACITY_AFTER_MUTEX) == MAX_CALLS &&
               rk_heap_int(heap, lock) & MUTEX_LOCKED_BIT;
    }
    // The semaphores of glibc and musl both begin with their value.
    uint32_t indexes[2];
    int32_t value;
    return lock && rk_heap_read(heap, lock + INDEXES_AFTER_SEMAPHORE, indexes, sizeof indexes) &&
           indexes[0] < MAX_CALLS && indexes[1] < MAX_CALLS &&
           rk_heap_read(heap, rk_heap_word(heap, lock), &value, sizeof value) && value <= 0;
}
