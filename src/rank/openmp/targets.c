/* targets.c: target constructs with `nowait` or `depend`. Without a device, the runtime makes them
 * tasks on the host. We give such a region one more variable, which is its task. */
#include "rank/openmp/runtime.h"
#include "rank/openmp/tasks.h"

// The positions of the arguments of GOMP_target_ext().
enum {
    DEVICE,
    BODY,
    N_VARIABLES,
    ADDRESSES,
    SIZES,
    KINDS,
    FLAGS,
    DEPENDENCES,
    OPTIONS,
};

// As in GCC's gomp-constants.h.
enum {
    FLAG_NOWAIT = 1 << 0,
    MAP_FIRSTPRIVATE_INT = 13, // The variable's address is its value.
};

// A device finds its code by the address of the body, so ours could not take that one's place.
static bool has_device(RkRuntimeFunction *in_runtime)
{
    static void *remembered;
    RkRuntimeFunction *count = rk_runtime_find(&remembered, "omp_get_num_devices", in_runtime);
    return (int)rk_runtime_call(count, &(RkArguments){{0}}) > 0;
}

static void run_region(void **addresses)
{
    rk_task_run(addresses[0], addresses + 1);
}

static long start_region(RkRuntimeFunction *original, RkArguments *arguments)
{
    long *at = arguments->at;
    bool is_task = (at[FLAGS] & FLAG_NOWAIT || at[DEPENDENCES]) && !has_device(original);
    void *task =
        is_task ? rk_task_prepare((void (*)(void *))at[BODY], (void *)at[DEPENDENCES]) : NULL;
    if (!task) {
        return rk_runtime_call(original, arguments);
    }
    size_t count = at[N_VARIABLES] + 1, sizes[count];
    void *addresses[count];
    unsigned short kinds[count];
    for (size_t i = 0; i < count; i++) {
        addresses[i] = i ? ((void **)at[ADDRESSES])[i - 1] : task;
        sizes[i] = i ? ((size_t *)at[SIZES])[i - 1] : 0;
        kinds[i] = i ? ((unsigned short *)at[KINDS])[i - 1] : MAP_FIRSTPRIVATE_INT;
    }
    at[BODY] = (long)run_region;
    at[N_VARIABLES] = (long)count;
    at[ADDRESSES] = (long)addresses;
    at[SIZES] = (long)sizes;
    at[KINDS] = (long)kinds;
    return rk_runtime_call(original, arguments);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

// Without a device nothing is moved, and the construct is an empty region. Its arguments are those
// of a region, less the body.
static long move_data(RkRuntimeFunction *original, RkArguments *arguments)
{
    static void *remembered, *no_options;
    const long *at = arguments->at;
    if (!at[DEPENDENCES - 1] || has_device(original)) {
        return rk_runtime_call(original, arguments);
    }
    return start_region(rk_runtime_find(&remembered, "GOMP_target_ext", original),
                        &(RkArguments){{[DEVICE] = at[DEVICE],
                                        [BODY] = (long)do_nothing,
                                        [FLAGS] = at[FLAGS - 1] & FLAG_NOWAIT,
                                        [DEPENDENCES] = at[DEPENDENCES - 1],
                                        [OPTIONS] = (long)&no_options}});
}

RK_WRAP(GOMP_target_ext, start_region)
RK_WRAP(GOMP_target_update_ext, move_data)
RK_WRAP(GOMP_target_enter_exit_data, move_data)
