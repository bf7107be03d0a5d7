#include "node/runtimes/python_threads.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/python_checksum.h"
#include "node/runtimes/python_code.h"
#include "node/runtimes/python_tasks.h"
#include "node/runtimes/python_values.h"

enum {
    MAX_INTERPRETERS = 256,
    MAX_THREADS = 16384,
    MAX_FRAMES = 1 << 18,      // In all threads together.
    MAX_LOCALS_FRAMES = 256,   // The same.
    MAX_TABLE_BYTES = 1 << 26, // To decode for all frames together.
    MAX_NAME = 1024,
    FIRST_SHIM_OWNER = 3, // The interpreter or the C stack.
};

// One call of rk_python_capture().
typedef struct {
    RkPython *python;
    RkHeap *heap;
    const RkPythonLayout *layout;
    GHashTable *seen;   // The addresses visited so far, since a damaged list may be circular.
    GHashTable *places; // From a code object and an offset to the RkFrame, for recursion's sake.
    size_t n_frames, locals_left, table_bytes;
    size_t checksum_room;
} Capture;

static void thread_free(gpointer thread)
{
    g_array_unref(((RkPythonThread *)thread)->frames);
    g_free(thread);
}

RkPython *rk_python_new(const RkInterpreter *interpreter, bool with_locals)
{
    RkPython *python = g_new(RkPython, 1);
    *python = (RkPython){*interpreter, with_locals,
                         .threads = g_ptr_array_new_with_free_func(thread_free),
                         .gils = g_array_new(false, false, sizeof(RkGil))};
    return python;
}

void rk_python_free(RkPython *python)
{
    if (python) {
        rk_heap_free(python->heap);
        g_ptr_array_unref(python->threads);
        g_array_unref(python->gils);
        g_clear_pointer(&python->tasks, g_array_unref);
        g_free(python);
    }
}

static bool is_new(const Capture *capture, uint64_t address)
{
    return address && g_hash_table_add(capture->seen, GSIZE_TO_POINTER(address));
}

static const char *read_name(RkHeap *heap, uint64_t address)
{
    g_autofree char *name = rk_heap_string(heap, rk_heap_word(heap, address), MAX_NAME);
    return rk_text_intern(name);
}

static int64_t read_offset(const Capture *capture, uint64_t frame, uint64_t code)
{
    RkHeap *heap = capture->heap;
    const RkPythonLayout *layout = capture->layout;
    if (layout->minor <= 10) {
        int64_t last = rk_heap_int(heap, frame + layout->frame_instruction);
        return layout->minor == 10 ? 2 * last : last;
    }
    uint64_t first = code + layout->code_instructions;
    if (layout->code_copies) {
        uint64_t copy = (uint32_t)rk_heap_int(heap, frame + layout->frame_copy);
        first = rk_heap_word(heap, rk_heap_word(heap, code + layout->code_copies) +
                                       (1 + copy) * sizeof(uint64_t));
    }
    return (int64_t)(rk_heap_word(heap, frame + layout->frame_instruction) - first);
}

static RkFrame describe(Capture *capture, uint64_t code, int64_t offset)
{
    gpointer key = GSIZE_TO_POINTER(code ^ (uint64_t)offset << 47);
    const RkFrame *known = g_hash_table_lookup(capture->places, key);
    if (known) {
        return *known;
    }
    RkHeap *heap = capture->heap;
    const RkPythonLayout *layout = capture->layout;
    g_autoptr(GBytes) lines =
        capture->table_bytes < MAX_TABLE_BYTES
            ? rk_heap_bytes(heap, rk_heap_word(heap, code + layout->code_lines))
            : NULL;
    capture->table_bytes += lines ? g_bytes_get_size(lines) : 0;
    RkFrame frame = {
        .function = read_name(heap, code + layout->code_name),
        .file = read_name(heap, code + layout->code_file),
        .language = rk_text_intern("python"),
        .line = rk_python_find_line(layout->minor, lines,
                                    rk_heap_int(heap, code + layout->code_first_line), offset),
    };
    g_hash_table_insert(capture->places, key, g_memdup2(&frame, sizeof frame));
    return frame;
}

static bool add_frame(Capture *capture, GArray *frames, uint64_t address)
{
    RkHeap *heap = capture->heap;
    RkPythonFrame frame = {.address = address,
                           .code = rk_heap_slot(heap, address + capture->layout->frame_code)};
    if (!rk_heap_is(heap, frame.code, "code")) {
        return false;
    }
    frame.offset = read_offset(capture, address, frame.code);
    frame.frame = describe(capture, frame.code, frame.offset);
    if (!frame.frame.function || !frame.frame.file) {
        return false;
    }
    if (capture->locals_left && !rk_frame_is_python_library(&frame.frame)) {
        capture->locals_left--;
        rk_python_set_locals(heap, &frame, &capture->checksum_room);
    }
    // From 3.13 on a constructor returns through a frame that no source has.
    bool is_trampoline =
        frame.frame.file == frame.frame.function && g_str_equal(frame.frame.file, "__init__");
    g_array_append_vals(frames, &frame, !is_trampoline);
    return true;
}

static void mark_entry(RkPythonThread *thread, uint64_t anchor)
{
    GArray *frames = thread->frames;
    RkPythonFrame *last =
        frames->len ? &g_array_index(frames, RkPythonFrame, frames->len - 1) : NULL;
    if (last && !last->is_entry) {
        last->is_entry = true;
        last->anchor = anchor;
    }
}

static void read_frames(Capture *capture, RkPythonThread *thread, uint64_t state)
{
    RkHeap *heap = capture->heap;
    const RkPythonLayout *layout = capture->layout;
    uint64_t cframe = layout->thread_cframe ? rk_heap_word(heap, state + layout->thread_cframe) : 0;
    uint64_t frame = rk_heap_word(heap, layout->thread_frame ? state + layout->thread_frame
                                                             : cframe + layout->cframe_frame);
    for (; frame; frame = rk_heap_word(heap, frame + layout->frame_previous)) {
        uint8_t owner = rk_heap_byte(heap, frame + layout->frame_owner);
        bool is_shim = layout->minor >= 12 && owner >= FIRST_SHIM_OWNER;
        if (!is_new(capture, frame) || ++capture->n_frames > MAX_FRAMES ||
            (!is_shim && !add_frame(capture, thread->frames, frame))) {
            thread->is_damaged = true;
            return;
        }
        if (is_shim) {
            mark_entry(thread, frame);
        } else if (layout->minor <= 10 || (layout->minor == 11 && owner)) {
            mark_entry(thread, cframe);
            cframe = cframe ? rk_heap_word(heap, cframe + layout->cframe_previous) : 0;
        }
    }
}

// A thread has a state in each interpreter that it has entered. The newest comes first.
static RkPythonThread *find_or_add_thread(RkPython *python, uint64_t handle)
{
    RK_FOREACH (RkPythonThread, thread, python->threads) {
        if (thread->handle == handle) {
            return thread;
        }
    }
    RkPythonThread *thread = g_new(RkPythonThread, 1);
    *thread = (RkPythonThread){handle, .frames = g_array_new(false, false, sizeof(RkPythonFrame))};
    g_ptr_array_add(python->threads, thread);
    return thread;
}

static void read_interpreter(Capture *capture, uint64_t interpreter)
{
    RkPython *python = capture->python;
    RkHeap *heap = capture->heap;
    const RkPythonLayout *layout = capture->layout;
    RkGil gil = {layout->interp_gil ? rk_heap_word(heap, interpreter + layout->interp_gil)
                                    : python->interpreter.runtime + layout->runtime_gil};
    uint64_t holder = rk_heap_int(heap, gil.address + layout->gil_locked) == 1
                          ? rk_heap_word(heap, gil.address + layout->gil_holder)
                          : 0;
    for (uint64_t state = rk_heap_word(heap, interpreter + layout->interp_threads);
         is_new(capture, state) && python->threads->len < MAX_THREADS &&
         rk_heap_word(heap, state + layout->thread_interp) == interpreter;
         state = rk_heap_word(heap, state + layout->thread_next)) {
        RkPythonThread *thread =
            find_or_add_thread(python, rk_heap_word(heap, state + layout->thread_handle));
        thread->state = state;
        thread->tid = layout->thread_tid ? rk_heap_word(heap, state + layout->thread_tid) : 0;
        read_frames(capture, thread, state);
        if (state == holder) {
            thread->holds_gil = true;
            gil.holder = thread;
        }
    }
    g_array_append_val(python->gils, gil);
    python->modules = rk_heap_word(heap, interpreter + layout->interp_modules);
}

void rk_python_capture(RkPython *python, RkMemory *memory)
{
    const RkPythonLayout *layout = &python->interpreter.layout;
    RkHeap *heap = python->heap = rk_heap_new(memory, &python->interpreter);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Capture capture = {python,
                       heap,
                       layout,
                       seen,
                       places,
                       .locals_left = python->with_locals ? MAX_LOCALS_FRAMES : 0,
                       .checksum_room = RK_PYTHON_CHECKSUM_ITEMS};
    uint64_t runtime = python->interpreter.runtime;
    for (uint64_t at = runtime ? rk_heap_word(heap, runtime + layout->runtime_interpreters) : 0;
         is_new(&capture, at) && python->gils->len < MAX_INTERPRETERS;
         at = rk_heap_word(heap, at + layout->interp_next)) {
        read_interpreter(&capture, at);
    }
}

bool rk_python_runs_event_loop(const RkPython *python)
{
    RK_FOREACH (const RkPythonThread, thread, python->threads) {
        RK_FOREACH_VALUE (const RkPythonFrame, frame, thread->frames) {
            if (g_str_has_suffix(frame->frame.file, "/asyncio/base_events.py") ||
                g_str_has_suffix(frame->frame.file, "/asyncio/runners.py")) {
                return true;
            }
        }
    }
    return false;
}

static void read_task_frames(Capture *capture, const RkPythonTask *task)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RkPythonFrame));
    RK_FOREACH_VALUE (const uint64_t, address, task->addresses) {
        if (!add_frame(capture, frames, *address)) {
            break;
        }
    }
    RK_FOREACH_VALUE (const RkPythonFrame, frame, frames) {
        g_array_append_val(task->frames, frame->frame);
    }
}

void rk_python_capture_tasks(RkPython *python)
{
    g_autoptr(GArray) states = g_array_new(false, false, sizeof(uint64_t));
    RK_FOREACH (const RkPythonThread, thread, python->threads) {
        g_array_append_val(states, thread->state);
    }
    python->tasks =
        rk_python_find_tasks(python->heap, python->modules, states, &python->has_more_tasks);
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Capture capture = {python,
                       python->heap,
                       &python->interpreter.layout,
                       .places = places,
                       .locals_left = python->with_locals ? MAX_LOCALS_FRAMES : 0,
                       .checksum_room = RK_PYTHON_CHECKSUM_ITEMS};
    RK_FOREACH_VALUE (const RkPythonTask, task, python->tasks) {
        read_task_frames(&capture, task);
    }
}

void rk_python_name_threads(RkPython *python)
{
    RkHeap *heap = python->heap;
    if (python->threads->len < 2) {
        return;
    }
    uint64_t threading = rk_heap_dict_get(heap, python->modules, "threading");
    uint64_t active = rk_heap_dict_get(heap, rk_heap_member(heap, threading, 0), "_active");
    g_autoptr(GArray) items = rk_heap_dict_items(heap, active);
    RK_FOREACH_VALUE (const RkDictItem, item, items) {
        int64_t handle = 0;
        rk_heap_integer(heap, item->key, &handle);
        RK_FOREACH (RkPythonThread, thread, python->threads) {
            if (thread->handle == (uint64_t)handle && !thread->object) {
                g_autofree char *name =
                    rk_heap_string(heap, rk_heap_attribute(heap, item->value, "_name"), MAX_NAME);
                thread->object = item->value;
                thread->name = rk_text_intern(name);
            }
        }
    }
}

const RkPythonThread *rk_python_find_thread(const RkPython *python, const RkThread *thread,
                                            pid_t tid)
{
    // The pthread_t is compared first, since unlike the thread id it is still right after a fork.
    uint64_t handle = thread->registers.thread_pointer;
    RK_FOREACH (const RkPythonThread, known, python->threads) {
        if (handle ? known->handle == handle : known->tid == (uint64_t)tid) {
            return known;
        }
    }
    return NULL;
}
