#include "front_end/verdict/positions.h"

#include "common/base/scoped.h"
#include "node/runtimes/jax_calls.h"

static void position_free(gpointer position)
{
    rk_rank_set_free(((RkPosition *)position)->ranks);
    g_free(position);
}

static guint position_hash(gconstpointer position)
{
    return rk_frame_hash(&((const RkPosition *)position)->place);
}

static gboolean position_equal(gconstpointer a, gconstpointer b)
{
    const RkPosition *x = a, *y = b;
    return x->call == y->call && x->moving == y->moving && x->has_raised == y->has_raised &&
           rk_origins_equal(x->origin, y->origin) && rk_frame_same_place(&x->place, &y->place);
}

static int compare_positions(gconstpointer a, gconstpointer b)
{
    return rk_rank_set_compare((*(RkPosition *const *)a)->ranks, (*(RkPosition *const *)b)->ranks);
}

// The thread with the lowest of these values gives its rank's position.
enum {
    SAYS_FAILED,
    // A main thread that computes comes before a thread in MPI, which may be a listener that always
    // waits.
    SAYS_MAIN_WORKS,
    SAYS_MPI,
    SAYS_MAIN,
    SAYS_USER_CODE,
    SAYS_LITTLE,
    N_SAYS,
};

static int rate(const RkStack *stack, const RkActivity *activity)
{
    if (stack->failed) {
        return SAYS_FAILED;
    }
    if (stack->gpu.kernel) {
        return stack->gpu.at_barrier ? SAYS_LITTLE : SAYS_USER_CODE;
    }
    if (stack->exception) {
        return SAYS_MAIN_WORKS;
    }
    if (rk_stack_is_idle_library_thread(stack)) {
        return SAYS_LITTLE;
    }
    if (activity->mpi && (activity->place || activity->mpi_call.kind != RK_MPI_OTHER)) {
        return SAYS_MPI;
    }
    if (!rk_stack_is_main(stack)) {
        return activity->place ? SAYS_USER_CODE : SAYS_LITTLE;
    }
    const RkFrame *innermost = rk_frames_at(stack->frames, stack->frames->len - 1);
    return activity->place && (innermost->glue || !rk_frame_is_runtime(innermost)) ? SAYS_MAIN_WORKS
                                                                                   : SAYS_MAIN;
}

static void add_ranks(GPtrArray *positions, GHashTable *index, const RkActivity *activity,
                      const RkRankSet *ranks, bool moving, bool has_raised)
{
    if (rk_rank_set_is_empty(ranks)) {
        return;
    }
    RkPosition key = {
        .place = activity->place ? *activity->place : (RkFrame){0},
        .call = rk_activity_call_name(activity),
        .library = activity->mpi ? activity->mpi_call.library : NULL,
        .in_mpi = activity->mpi != NULL,
        .kind = activity->mpi ? activity->mpi_call.kind : RK_MPI_OTHER,
        .origin = activity->origin,
        .moving = moving,
        .has_raised = has_raised,
    };
    RkPosition *position = g_hash_table_lookup(index, &key);
    if (!position) {
        key.ranks = rk_rank_set_new();
        position = g_memdup2(&key, sizeof key);
        g_ptr_array_add(positions, position);
        g_hash_table_add(index, position);
    }
    rk_rank_set_add_all(position->ranks, ranks);
}

// JAX may run a collective in a thread of its own. The place is then the main thread's, which has
// started that work. Takes out of @ranks those that it adds.
static void add_at_main_thread(GPtrArray *positions, GHashTable *index, const RkReport *report,
                               RkActivity activity, RkRankSet *ranks, bool moving)
{
    if (!activity.mpi || !g_str_equal(activity.mpi_call.library, RK_JAX_LIBRARY) ||
        (activity.place && rk_frame_is_python(activity.place))) {
        return;
    }
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (rk_stack_is_main(stack) && !stack->child && !stack->exception) {
            g_autoptr(RkRankSet) some = rk_rank_set_copy(stack->ranks);
            rk_rank_set_keep(some, ranks);
            rk_rank_set_remove_all(ranks, some);
            activity.place = rk_stack_activity(stack).place;
            add_ranks(positions, index, &activity, some, moving, false);
        }
    }
}

GPtrArray *rk_positions_find(const RkReport *report)
{
    GPtrArray *positions = g_ptr_array_new_with_free_func(position_free);
    g_autoptr(GHashTable) index = g_hash_table_new(position_hash, position_equal);
    g_autoptr(RkRankSet) placed = rk_rank_set_new();
    g_autofree RkActivity *activities = g_new(RkActivity, report->stacks->len);
    g_autofree int *ratings = g_new(int, report->stacks->len);
    for (size_t i = 0; i < report->stacks->len; i++) {
        const RkStack *stack = report->stacks->pdata[i];
        activities[i] = rk_stack_activity(stack);
        bool is_past = stack->exception && !rk_stack_is_fatal_traceback(stack);
        ratings[i] =
            stack->child || is_past || !stack->frames->len ? N_SAYS : rate(stack, &activities[i]);
    }
    for (int rating = 0; rating < N_SAYS; rating++) {
        for (size_t i = 0; i < report->stacks->len; i++) {
            if (ratings[i] != rating) {
                continue;
            }
            const RkStack *stack = report->stacks->pdata[i];
            g_autoptr(RkRankSet) still = rk_rank_set_copy(stack->ranks);
            rk_rank_set_remove_all(still, placed);
            rk_rank_set_add_all(placed, still);
            g_autoptr(RkRankSet) moving = rk_rank_set_copy(still);
            rk_rank_set_remove_all(still, report->moving);
            rk_rank_set_remove_all(moving, still);
            add_at_main_thread(positions, index, report, activities[i], still, false);
            add_at_main_thread(positions, index, report, activities[i], moving, true);
            add_ranks(positions, index, &activities[i], still, false, stack->exception != NULL);
            add_ranks(positions, index, &activities[i], moving, true, stack->exception != NULL);
        }
    }
    g_ptr_array_sort(positions, compare_positions);
    return positions;
}
