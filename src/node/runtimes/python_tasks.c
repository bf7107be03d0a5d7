#include "node/runtimes/python_tasks.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/frame.h"

#include <inttypes.h>
#include <string.h>

enum {
    WORD = 8,
    MAX_TASKS = 4096,
    MAX_SET_SLOTS = 1 << 18,
    MAX_AWAITS = 128, // Within one another.
    MAX_NAME = 200,
    MAX_TASK_WORDS = 32,
    SEARCHED_STATE_WORDS = 192,

    TYPE_BASIC_SIZE = 2, // Words after the header.
    TYPE_BASE = 30,

    // In a frame.
    OLD_STACK_TOP = 72,   // Up to 3.9.
    OLD_STACK_DEPTH = 80, // These two in 3.10.
    OLD_STATE = 108,
    STACK_TOP = 64, // An index from 3.11 on, and a pointer from 3.14 on.

    STATE_BEFORE_FRAME = 5, // In a generator, from 3.11 on.
};

// The members that a task has in this order, wherever in it they are.
typedef struct {
    uint64_t waiter, coroutine, name;
} Members;

// Returns the size of the part of @object that is a Task of C, or 0 if it is none.
static uint64_t measure_task(RkHeap *heap, uint64_t object)
{
    uint64_t type = rk_heap_type(heap, object);
    for (size_t i = 0; type && i < MAX_AWAITS; i++, type = rk_heap_member(heap, type, TYPE_BASE)) {
        RkTypeName name = rk_heap_type_name(heap, type);
        if (g_str_equal(name.text, "_asyncio.Task")) {
            return rk_heap_member(heap, type, TYPE_BASIC_SIZE);
        }
    }
    return 0;
}

// No header describes a Task of C. Its context comes last among its objects, after those wanted.
static Members read_members(RkHeap *heap, uint64_t task)
{
    uint64_t size = measure_task(heap, task);
    if (!size) {
        return (Members){rk_heap_attribute(heap, task, "_fut_waiter"),
                         rk_heap_attribute(heap, task, "_coro"),
                         rk_heap_attribute(heap, task, "_name")};
    }
    Members members = {0};
    for (uint64_t end = MIN(size, MAX_TASK_WORDS * WORD); end > sizeof members + WORD;
         end -= WORD) {
        if (rk_heap_is(heap, rk_heap_word(heap, task + end - WORD),
                       "Context _contextvars.Context")) {
            rk_heap_read(heap, task + end - WORD - sizeof members, &members, sizeof members);
            break;
        }
    }
    return members;
}

// From 3.12 on a task keeps only its number until its name is asked for.
static const char *read_name(RkHeap *heap, uint64_t name)
{
    int64_t number;
    g_autofree char *text = rk_heap_string(heap, name, MAX_NAME);
    return rk_heap_is(heap, name, "int") && rk_heap_integer(heap, name, &number)
               ? rk_text_intern_printf("Task-%" PRId64, number)
               : rk_text_intern(text);
}

// A coroutine, or a generator of either kind.
typedef struct {
    RkTaskState state; // None if it has ended, and waiting if it is suspended.
    uint64_t frame;
    uint64_t stack, top; // Where its stack of values begins and ends, while it is suspended.
} Coroutine;

static Coroutine read_old_coroutine(RkHeap *heap, uint64_t object)
{
    const RkPythonLayout *layout = &heap->layout;
    uint64_t frame = rk_heap_member(heap, object, 0);
    Coroutine coroutine = {RK_TASK_NONE, frame, rk_heap_word(heap, frame + layout->frame_values)};
    bool is_running;
    if (layout->minor == 10) {
        coroutine.top =
            coroutine.stack + (uint64_t)rk_heap_int(heap, frame + OLD_STACK_DEPTH) * WORD;
        is_running = (int8_t)rk_heap_byte(heap, frame + OLD_STATE) >= 0;
    } else {
        coroutine.top = rk_heap_word(heap, frame + OLD_STACK_TOP);
        is_running = !coroutine.top;
    }
    coroutine.state = !frame       ? RK_TASK_NONE
                      : is_running ? RK_TASK_RUNNING
                      : rk_heap_int(heap, frame + layout->frame_instruction) < 0
                          ? RK_TASK_NOT_STARTED
                          : RK_TASK_WAITING;
    return coroutine;
}

static Coroutine read_coroutine(RkHeap *heap, uint64_t object)
{
    const RkPythonLayout *layout = &heap->layout;
    if (!rk_heap_is(heap, object, "coroutine generator async_generator")) {
        return (Coroutine){RK_TASK_NONE};
    }
    if (layout->minor <= 10) {
        return read_old_coroutine(heap, object);
    }
    uint64_t frame = object + layout->generator_frame, locals = frame + layout->frame_locals;
    uint64_t code = rk_heap_slot(heap, frame + layout->frame_code);
    // The states are in the order created, suspended in some ways, executing, and ended.
    int8_t state = (int8_t)rk_heap_byte(heap, frame - STATE_BEFORE_FRAME);
    int created = layout->minor >= 15 ? 0 : layout->minor >= 13 ? -3 : -2;
    int executing = layout->minor >= 15 ? 4 : 0;
    return (Coroutine){
        state == created     ? RK_TASK_NOT_STARTED
        : state < executing  ? RK_TASK_WAITING
        : state == executing ? RK_TASK_RUNNING
                             : RK_TASK_NONE,
        frame,
        locals + WORD * rk_heap_tuple_size(heap, rk_heap_word(heap, code + layout->code_names)),
        layout->minor >= 14 ? rk_heap_word(heap, frame + STACK_TOP)
                            : locals + (uint64_t)rk_heap_int(heap, frame + STACK_TOP) * WORD};
}

// What a suspended coroutine awaits is on top of its stack, from 3.15 on below an empty slot.
static uint64_t find_awaited(RkHeap *heap, const Coroutine *coroutine)
{
    uint64_t awaited = 0, slot = coroutine->top;
    for (int i = 0; i < 2 && !awaited && slot > coroutine->stack; i++) {
        slot -= WORD;
        awaited = rk_heap_slot(heap, slot);
    }
    return rk_heap_is(heap, awaited,
                      "coroutine_wrapper async_generator_asend async_generator_athrow")
               ? rk_heap_member(heap, awaited, 0)
               : awaited;
}

static void add_task(RkHeap *heap, uint64_t object, GArray *tasks)
{
    Members members = read_members(heap, object);
    Coroutine coroutine = read_coroutine(heap, members.coroutine);
    RkPythonTask task = {read_name(heap, members.name), coroutine.state};
    if (!task.state || !task.name) {
        return;
    }
    task.addresses = g_array_new(false, false, sizeof(uint64_t));
    task.frames = rk_frames_new();
    while (coroutine.state && task.addresses->len < MAX_AWAITS) {
        g_array_append_val(task.addresses, coroutine.frame);
        coroutine = read_coroutine(
            heap, coroutine.state == RK_TASK_WAITING ? find_awaited(heap, &coroutine) : 0);
    }
    bool has_waiter = members.waiter && !rk_heap_is(heap, members.waiter, "NoneType");
    if (task.state == RK_TASK_WAITING && has_waiter) {
        Members awaited = read_members(heap, members.waiter);
        task.awaited = awaited.coroutine ? read_name(heap, awaited.name) : NULL;
    } else if (task.state == RK_TASK_WAITING) {
        task.state = RK_TASK_READY;
    }
    g_array_append_val(tasks, task);
}

// Up to 3.13 all tasks are in a WeakSet, and later only those that are written in Python.
static void add_from_sets(RkHeap *heap, uint64_t modules, GArray *tasks)
{
    uint64_t module = rk_heap_dict_get(heap, modules, "asyncio.tasks");
    uint64_t weak_set = rk_heap_attribute(
        heap, module, heap->layout.minor >= 12 ? "_scheduled_tasks" : "_all_tasks");
    g_autoptr(GArray) references =
        rk_heap_set_items(heap, rk_heap_attribute(heap, weak_set, "data"), MAX_SET_SLOTS);
    RK_FOREACH_VALUE (const RkDictItem, reference, references) {
        if (tasks->len <= MAX_TASKS) {
            add_task(heap, rk_heap_member(heap, reference->key, 0), tasks);
        }
    }
}

// Returns where in its task the list's @node is: at the end, or before a thread's id. Else 0.
static uint64_t locate_node(RkHeap *heap, uint64_t node)
{
    for (uint64_t offset = heap->layout.header; offset < MAX_TASK_WORDS * WORD; offset += WORD) {
        uint64_t size = measure_task(heap, node - offset);
        if (size == offset + 2 * WORD || size == offset + 3 * WORD) {
            return offset;
        }
    }
    return 0;
}

// From 3.14 on a thread's state has a circular list of its tasks. Where differs between builds, so
// this looks for a node that points back, and lies in a task.
static void add_from_list(RkHeap *heap, uint64_t state, GArray *tasks)
{
    for (uint64_t head = state; head < state + SEARCHED_STATE_WORDS * WORD; head += WORD) {
        uint64_t node = rk_heap_word(heap, head);
        uint64_t offset =
            node != head && rk_heap_word(heap, node + WORD) == head ? locate_node(heap, node) : 0;
        for (size_t i = 0; offset && node && node != head && i <= MAX_TASKS; i++) {
            add_task(heap, node - offset, tasks);
            node = rk_heap_word(heap, node);
        }
        if (offset) {
            return;
        }
    }
}

static void task_clear(gpointer data)
{
    RkPythonTask *task = data;
    g_array_unref(task->addresses);
    g_array_unref(task->frames);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strverscmp(((const RkPythonTask *)a)->name, ((const RkPythonTask *)b)->name);
}

GArray *rk_python_find_tasks(RkHeap *heap, uint64_t modules, const GArray *states,
                             bool *are_too_many)
{
    GArray *tasks = g_array_new(false, false, sizeof(RkPythonTask));
    g_array_set_clear_func(tasks, task_clear);
    add_from_sets(heap, modules, tasks);
    RK_FOREACH_VALUE (const uint64_t, state, states) {
        if (heap->layout.minor >= 14 && tasks->len <= MAX_TASKS) {
            add_from_list(heap, *state, tasks);
        }
    }
    *are_too_many = tasks->len > MAX_TASKS;
    g_array_sort(tasks, compare_names);
    return g_array_set_size(tasks, MIN(tasks->len, MAX_TASKS));
}
