/* tasks.c: explicit tasks. The runtime copies a task's data, and calls its body with the copy. We
 * have it copy a header too, which says whom the task follows and who waits for it. */
#include "rank/openmp/tasks.h"

#include "rank/openmp/order.h"
#include "rank/openmp/runtime.h"

#include <string.h>

// The positions of the arguments of GOMP_task(), and of the first five of GOMP_taskloop().
enum {
    BODY,
    DATA,
    COPY,
    SIZE,
    ALIGNMENT,
    LOOP_FLAGS,
    FLAGS,
    DEPENDENCES
};

// As in GCC's gomp-constants.h.
enum {
    FLAG_DEPEND = 1 << 3,
    FLAG_NOGROUP = 1 << 11,
    FLAG_REDUCTION = 1 << 12,
    FLAG_DETACH = 1 << 13,
    DEPEND_IN = 1,
};

typedef struct {
    uintptr_t address;
    bool is_written;
} Dependence;

typedef struct {
    // The runtime writes a loop's bounds or an event at the start of the data, and reads a loop's
    // reductions after the bounds.
    long head[3];
    bool is_loop, is_detached;
    void (*body)(void *data);
    void (*copy)(void *to, void *from);
    void *data;
    const uintptr_t *list; // Of dependences, in the runtime's form; or NULL.
    size_t size, offset;   // Of the data, in the copy.
    RkToken start;
    RkTask parent;
    size_t n_dependences;
    Dependence dependences[];
} Header;

static size_t count_dependences(const uintptr_t *list)
{
    return !list ? 0 : list[0] ? list[0] : list[1];
}

// The short form is: the count, how many are written, and the addresses. The long one is: 0, the
// count, how many are written, mutually exclusive and read, their addresses, and depend objects.
static Dependence read_dependence(const uintptr_t *list, size_t index)
{
    if (list[0]) {
        return (Dependence){list[2 + index], index < list[1]};
    }
    if (index < list[2] + list[3] + list[4]) {
        return (Dependence){list[5 + index], index < list[2] + list[3]};
    }
    const uintptr_t *object = (const uintptr_t *)list[5 + index];
    return (Dependence){object[0], object[1] != DEPEND_IN};
}

static void follow(Dependence dependence)
{
    rk_follow_tasks(rk_token_of_dependence(dependence.address, true));
    rk_acquire(dependence.is_written ? rk_token_of_dependence(dependence.address, false) : NULL);
}

static void copy_task(void *to, void *from)
{
    Header *header = to;
    *header = *(Header *)from;
    if (header->is_detached && header->size >= sizeof *header->head) {
        *(long *)header->data = header->head[0];
    }
    for (size_t i = 0; i < count_dependences(header->list); i++) {
        header->dependences[i] = read_dependence(header->list, i);
    }
    header->n_dependences = count_dependences(header->list);
    if (header->copy) {
        header->copy((char *)to + header->offset, header->data);
    } else if (header->size > 0) {
        memcpy((char *)to + header->offset, header->data, header->size);
    }
    header->start = rk_token_new();
    rk_release(header->start);
}

static void run_body(const Header *header, void *data)
{
    RkTask interrupted = rk_task;
    const RkTask *parent = &header->parent;
    rk_task = (RkTask){parent->barrier, parent->next_barrier, parent->team, rk_token_new(),
                       parent->group};
    rk_acquire(header->start);
    for (size_t i = 0; i < header->n_dependences; i++) {
        follow(header->dependences[i]);
    }
    header->body(data);
    for (const Dependence *on = header->dependences;
         on < header->dependences + header->n_dependences; on++) {
        rk_release(rk_token_of_dependence(on->address, on->is_written));
    }
    rk_release(parent->children);
    rk_release(parent->group);
    rk_release(parent->barrier);
    rk_task = interrupted;
}

static void run_task(void *copy)
{
    const Header *header = copy;
    long *data = (long *)((char *)copy + header->offset);
    if (header->is_loop) {
        data[0] = header->head[0];
        data[1] = header->head[1];
    }
    run_body(header, data);
}

void *rk_task_prepare(void (*body)(void *data), const uintptr_t *dependences)
{
    Header *header = malloc(sizeof *header + count_dependences(dependences) * sizeof(Dependence));
    if (header) {
        copy_task(header, &(Header){.body = body, .list = dependences, .parent = rk_task});
    }
    return header;
}

void rk_task_run(void *task, void *data)
{
    run_body(task, data);
    free(task);
}

static long create(RkRuntimeFunction *original, RkArguments *arguments, Header *header)
{
    long *at = arguments->at;
    size_t alignment =
        (size_t)at[ALIGNMENT] > _Alignof(Header) ? (size_t)at[ALIGNMENT] : _Alignof(Header);
    header->body = (void (*)(void *))at[BODY];
    header->copy = (void (*)(void *, void *))at[COPY];
    header->data = (void *)at[DATA];
    header->size = at[SIZE];
    header->offset =
        (sizeof *header + count_dependences(header->list) * sizeof(Dependence) + alignment - 1) &
        -alignment;
    header->parent = rk_task;
    at[BODY] = (long)run_task;
    at[DATA] = (long)header;
    at[COPY] = (long)copy_task;
    at[SIZE] += (long)header->offset;
    at[ALIGNMENT] = (long)alignment;
    return rk_runtime_call(original, arguments);
}

static long create_task(RkRuntimeFunction *original, RkArguments *arguments)
{
    long flags = arguments->at[FLAGS];
    return create(
        original, arguments,
        &(Header){.is_detached = flags & FLAG_DETACH,
                  .list = flags & FLAG_DEPEND ? (void *)arguments->at[DEPENDENCES] : NULL});
}

// The groups that one task nests share a token.
static void begin_group(void)
{
    if (rk_task.n_groups++ == 0) {
        rk_task.outer_group = rk_task.group;
        rk_task.group = rk_token_new();
    }
}

static void end_group(void)
{
    rk_follow_tasks(rk_task.group);
    rk_task.group = --rk_task.n_groups == 0 ? rk_task.outer_group : rk_task.group;
}

static long create_loop(RkRuntimeFunction *original, RkArguments *arguments)
{
    long flags = arguments->at[LOOP_FLAGS];
    Header header = {.is_loop = true};
    header.head[2] = flags & FLAG_REDUCTION ? ((long *)arguments->at[DATA])[2] : 0;
    if (flags & FLAG_NOGROUP) {
        return create(original, arguments, &header);
    }
    begin_group();
    long result = create(original, arguments, &header);
    end_group();
    return result;
}

static long start_group(RkRuntimeFunction *original, RkArguments *arguments)
{
    begin_group();
    return rk_runtime_call(original, arguments);
}

static long wait_for_group(RkRuntimeFunction *original, RkArguments *arguments)
{
    long result = rk_runtime_call(original, arguments);
    end_group();
    return result;
}

static long wait_for_children(RkRuntimeFunction *original, RkArguments *arguments)
{
    long result = rk_runtime_call(original, arguments);
    rk_follow_tasks(rk_task.children);
    return result;
}

static long wait_for_dependences(RkRuntimeFunction *original, RkArguments *arguments)
{
    long result = rk_runtime_call(original, arguments);
    const uintptr_t *list = (const uintptr_t *)arguments->at[0];
    for (size_t i = 0; i < count_dependences(list); i++) {
        follow(read_dependence(list, i));
    }
    return result;
}

static long fulfil_event(RkRuntimeFunction *original, RkArguments *arguments)
{
    rk_release(rk_token_of_events());
    return rk_runtime_call(original, arguments);
}

RK_WRAP(omp_fulfill_event, fulfil_event)
RK_WRAP(omp_fulfill_event_, fulfil_event)
RK_WRAP(GOMP_task, create_task)
RK_WRAP(GOMP_taskloop, create_loop)
RK_WRAP(GOMP_taskloop_ull, create_loop)
RK_WRAP(GOMP_taskgroup_start, start_group)
RK_WRAP(GOMP_taskgroup_end, wait_for_group)
RK_WRAP(GOMP_taskwait, wait_for_children)
RK_WRAP(GOMP_taskwait_depend, wait_for_dependences)
