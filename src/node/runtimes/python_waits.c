#include "node/runtimes/python_waits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/python_code.h"
#include "node/runtimes/python_values.h"

enum {
    WORD = 8,
    MAX_FRAMES = 256, // Of each thread, to look through for `with` blocks.
    MAX_DEPTH = 64,
    MAX_SEARCHES = 64,
    SEARCHED_WORDS = 256,
    BLOCK_BYTES = 12,
};

#define LOCKS "_thread.lock _thread.RLock"

typedef struct {
    const RkPython *python;
    RkHeap *heap;
    GArray *views;
    GHashTable *holders; // From a lock to the RkPythonThread that is in a `with` block of it.
    size_t searches_left;
} Search;

static const RkPythonThread *python_thread(const Search *search, const RkThreadView *view)
{
    return rk_python_find_thread(search->python, view->thread, view->waiter.tid);
}

static pid_t tid_of(const Search *search, const RkPythonThread *thread)
{
    RK_FOREACH_VALUE (const RkThreadView, view, search->views) {
        if (thread && python_thread(search, view) == thread) {
            return view->waiter.tid;
        }
    }
    return 0;
}

// Returns where @frame's stack of values starts, and how many its innermost block keeps. Those are
// surely alive, while those above may be left over.
static uint64_t find_kept_values(RkHeap *heap, const RkPythonFrame *frame, uint32_t *depth)
{
    const RkPythonLayout *layout = &heap->layout;
    if (layout->minor <= 10) {
        int32_t n_blocks = rk_heap_int(heap, frame->address + layout->frame_n_blocks);
        uint64_t end = frame->address + layout->frame_blocks + (uint64_t)n_blocks * BLOCK_BYTES;
        *depth = n_blocks > 0 ? rk_heap_int(heap, end - sizeof(int32_t)) : 0;
        return rk_heap_word(heap, frame->address + layout->frame_values);
    }
    g_autoptr(GBytes) handlers =
        rk_heap_bytes(heap, rk_heap_word(heap, frame->code + layout->code_handlers));
    *depth = rk_python_find_handler_depth(handlers, frame->offset);
    return frame->address + layout->frame_locals +
           WORD * rk_heap_tuple_size(heap, rk_heap_word(heap, frame->code + layout->code_names));
}

// A `with` block keeps its __exit__: bound to the lock, or from 3.14 on, beside it.
static uint64_t read_held_lock(RkHeap *heap, uint64_t slot)
{
    uint64_t value = rk_heap_slot(heap, slot);
    uint64_t lock = rk_heap_is(heap, value, "builtin_function_or_method")
                        ? rk_heap_member(heap, value, 1)
                    : rk_heap_is(heap, value, "method_descriptor") ? rk_heap_slot(heap, slot + WORD)
                                                                   : 0;
    return rk_heap_is(heap, lock, LOCKS) ? lock : 0;
}

static void find_holders(Search *search)
{
    RK_FOREACH (RkPythonThread, thread, search->python->threads) {
        for (size_t i = 0; i < MIN(thread->frames->len, MAX_FRAMES); i++) {
            const RkPythonFrame *frame = &g_array_index(thread->frames, RkPythonFrame, i);
            uint32_t depth;
            uint64_t values = find_kept_values(search->heap, frame, &depth);
            for (size_t at = 0; at < MIN(depth, MAX_DEPTH); at++) {
                uint64_t lock = read_held_lock(search->heap, values + at * WORD);
                g_hash_table_insert(search->holders, GSIZE_TO_POINTER(lock), thread);
            }
        }
    }
}

static bool has_semaphore(RkHeap *heap, uint64_t object, uint64_t semaphore)
{
    return object % WORD == 0 && rk_heap_member(heap, object, 0) == semaphore &&
           rk_heap_is(heap, object, LOCKS);
}

static uint64_t find_lock(Search *search, const RkThread *thread, const RkPythonFrame *frame)
{
    RkHeap *heap = search->heap;
    uint64_t futex = rk_registers_call_argument(&thread->registers, 0);
    // A thread that waits for a PyMutex sleeps on a semaphore of its own, after that one's address.
    uint64_t parked = rk_heap_word(heap, futex - WORD) - heap->layout.header;
    if (heap->layout.minor >= 13 && rk_heap_is(heap, parked, LOCKS)) {
        return parked;
    }
    // Else the lock points to the semaphore, and the caller of acquire() to the lock.
    for (size_t i = 0; search->searches_left && i < SEARCHED_WORDS; i++) {
        const uint64_t candidates[] = {
            rk_heap_word(heap, rk_registers_sp(&thread->registers) + i * WORD),
            i < MAX_DEPTH ? rk_python_local(heap, frame, i) : 0,
            i < RK_N_REGISTERS ? thread->registers.value[i] : 0,
        };
        for (size_t j = 0; j < G_N_ELEMENTS(candidates); j++) {
            if (has_semaphore(heap, candidates[j], futex)) {
                return candidates[j];
            }
        }
    }
    search->searches_left -= search->searches_left > 0;
    return 0;
}

static void find_lock_wait(Search *search, RkThreadView *view, const RkPythonFrame *frame)
{
    uint64_t lock = find_lock(search, view->thread, frame);
    if (!lock) {
        return;
    }
    // Only an RLock records its owner.
    bool has_owner = rk_heap_is(search->heap, lock, "_thread.RLock");
    uint64_t owner = rk_heap_member(search->heap, lock, 1);
    const RkPythonThread *holder =
        has_owner ? NULL : g_hash_table_lookup(search->holders, GSIZE_TO_POINTER(lock));
    RK_FOREACH (const RkPythonThread, thread, search->python->threads) {
        holder = has_owner && thread->handle == owner ? thread : holder;
    }
    view->waiter.waits = RK_WAIT_PYTHON_LOCK;
    view->waiter.awaited = tid_of(search, holder);
    view->waiter.is_lost = !holder && (has_owner ? owner != 0 : search->views->len == 1);
}

// The threading module also sleeps on locks that nobody holds, for conditions and events.
static void find_threading_wait(const Search *search, RkThreadView *view,
                                const RkPythonFrame *frame)
{
    if (!rk_text_matches(frame->frame.function, "join _wait_for_tstate_lock")) {
        return;
    }
    uint64_t self = rk_python_local(search->heap, frame, 0);
    view->waiter.waits = RK_WAIT_JOIN;
    RK_FOREACH (const RkPythonThread, thread, search->python->threads) {
        if (self && thread->object == self) {
            view->waiter.awaited = tid_of(search, thread);
        }
    }
}

static bool find_gil_wait(const Search *search, RkThreadView *view)
{
    uint64_t futex = rk_registers_call_argument(&view->thread->registers, 0);
    RK_FOREACH_VALUE (const RkGil, gil, search->python->gils) {
        if (futex - gil->address < search->heap->layout.gil_size) {
            view->waiter.waits = RK_WAIT_GIL;
            view->waiter.awaited = tid_of(search, gil->holder);
            // The GIL's holder also waits here for a moment, as it hands the GIL over.
            view->waiter.awaited *= view->waiter.awaited != view->waiter.tid;
            // The wait for the GIL has a timeout, but is repeated for ever.
            view->waiter.is_timed = view->waiter.is_lost = false;
            return true;
        }
    }
    return false;
}

void rk_find_python_waits(const RkPython *python, GArray *views)
{
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    Search search = {python, python->heap, views, holders, MAX_SEARCHES};
    find_holders(&search);
    RK_FOREACH_VALUE (RkThreadView, view, views) {
        const RkPythonThread *thread = python_thread(&search, view);
        if (!rk_thread_is_in_futex(view->thread) || find_gil_wait(&search, view) ||
            view->waiter.waits || !thread || thread->frames->len == 0) {
            continue;
        }
        const RkPythonFrame *frame = &g_array_index(thread->frames, RkPythonFrame, 0);
        if (g_str_has_suffix(frame->frame.file, "/threading.py") &&
            !g_str_equal(frame->frame.function, "__enter__")) {
            find_threading_wait(&search, view, frame);
        } else {
            find_lock_wait(&search, view, frame);
        }
    }
}
