#include "node/control/breakpoint_threads.h"

#include "common/base/scoped.h"
#include "node/backend/inferior.h"
#include "node/backend/inspect_ops.h"
#include "node/control/thread_sets.h"
#include "node/target/memory.h"
#include "node/target/proc.h"

enum {
    // Of the thread's id in glibc's struct pthread, on x86-64. The thread pointer itself would not
    // do, since a new thread gets that of one that has ended.
    TID_OFFSET = 0x2d0,
    MAX_TID_GAP = 256,
};

bool rk_breakpoint_is_for_thread(RkInferior *inferior, int thread, const RkBreakpointSpec *spec)
{
    if (!spec->threads) {
        return true;
    }
    g_autoptr(RkThreadSet) set = rk_thread_set_parse(spec->threads, NULL);
    return set && !rk_inferior_is_worker(inferior) && rk_thread_is_in_set(inferior, thread, set);
}

// The number of the first thread that some formula does not know, or 0.
static uint32_t *first_unknown_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(uint32_t)};
    return rk_inferior_part(inferior, &part);
}

bool rk_breakpoint_threads_take_outdated(RkInferior *inferior, int thread)
{
    const RkInferiorThread *own = rk_inferior_find_thread(inferior, thread);
    uint32_t *first_unknown = first_unknown_of(inferior);
    bool is_outdated = own && *first_unknown && own->number >= *first_unknown;
    *first_unknown = is_outdated ? 0 : *first_unknown;
    return is_outdated;
}

static pid_t find_inner_tid(RkInferior *inferior, int thread)
{
    pid_t tid = inferior->backend->inspect->find_tid(inferior, thread);
    return tid ? rk_proc_inner_id(tid) : 0;
}

static bool keeps_tid_as_glibc(RkInferior *inferior, int thread)
{
    g_autoptr(RkNativeStack) frameless = rk_native_stack_new(inferior, thread);
    uint64_t pointer = inferior->backend->inspect->read_stack_pointers(frameless, NULL);
    pid_t kept = 0;
    return rk_memory_read_once(inferior->pid, pointer + TID_OFFSET, &kept, sizeof kept) &&
           kept == find_inner_tid(inferior, thread);
}

typedef struct {
    int id;
    pid_t tid;
    bool is_in_set;
} KnownThread;

static int compare_tids(gconstpointer a, gconstpointer b)
{
    return ((const KnownThread *)a)->tid - ((const KnownThread *)b)->tid;
}

// Returns the present threads in the order of their tids.
static GArray *list_known(RkInferior *inferior, const RkThreadSet *set)
{
    GArray *known = g_array_new(false, false, sizeof(KnownThread));
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        KnownThread one = {thread->id, 0, rk_thread_set_has_number(set, thread->number)};
        g_array_append_val(known, one);
    }
    // Only now, since the list of threads can change whenever the debugger is asked anything.
    RK_FOREACH_VALUE (KnownThread, thread, known) {
        thread->tid = find_inner_tid(inferior, thread->id);
    }
    g_array_sort(known, compare_tids);
    return known;
}

// Returns a test for those of @known that are in the set, or with @is_inside false are not. A test
// of each would be too long for a large team, so close tids form a range. The ids between them went
// to other processes, and come round again only when the kernel has used all others.
static const RkFormula *compile_test(const GArray *known, bool is_inside, RkFormulas *all)
{
    const RkFormula *pointer = rk_formula(all, (RkFormula){RK_OP_THREAD_POINTER}),
                    *own_tid = rk_formula(
                        all, (RkFormula){RK_OP_LOAD, sizeof(pid_t),
                                         .a = rk_formula_offset(all, pointer, TID_OFFSET)}),
                    *test = rk_formula_constant(all, false);
    const KnownThread *threads = (const KnownThread *)known->data;
    for (size_t first = 0, last; first < known->len; first = last + 1) {
        for (last = first; last + 1 < known->len && threads[first].tid &&
                           threads[last + 1].is_in_set == threads[first].is_in_set &&
                           threads[last + 1].tid - threads[last].tid <= MAX_TID_GAP;
             last++) {
        }
        if (threads[first].is_in_set == is_inside) {
            // The comparison is unsigned, so a tid below the range fails it too.
            RkFormula in_range = {
                RK_OP_LESS, .a = rk_formula_offset(all, own_tid, -threads[first].tid),
                .b = rk_formula_constant(all, threads[last].tid - threads[first].tid + 1)};
            test = rk_formula_binary(all, RK_OP_OR, test, rk_formula(all, in_range));
        }
    }
    return test;
}

const RkFormula *rk_breakpoint_threads_compile(RkInferior *inferior, int thread,
                                               const RkBreakpointSpec *spec, RkFormulas *formulas,
                                               const RkFormula *condition, RkTrapReason *reason)
{
    g_autoptr(RkThreadSet) set = rk_thread_set_parse(spec->threads, NULL);
    const RkFormula *no = rk_formula_constant(formulas, false),
                    *undecided = rk_formula_undecided(formulas);
    if (!set || rk_inferior_is_worker(inferior)) {
        return no;
    }
    if (set->names->len > 0 || (thread && !keeps_tid_as_glibc(inferior, thread))) {
        *reason = set->names->len > 0 ? RK_TRAP_THREAD_NAME : RK_TRAP_THREAD_ID;
        return rk_formula_select(formulas, condition, undecided, no);
    }
    uint32_t next = inferior->last_thread_number + 1;
    g_autoptr(GArray) known = list_known(inferior, set);
    const RkFormula *elsewhere = no;
    if (set->has_all || rk_rank_set_next(set->numbers, next) != RK_NO_RANK) {
        elsewhere =
            rk_formula_select(formulas, compile_test(known, false, formulas), no, undecided);
        uint32_t *first_unknown = first_unknown_of(inferior);
        *first_unknown = *first_unknown || !thread ? *first_unknown : next;
    }
    return rk_formula_select(formulas, compile_test(known, true, formulas), condition, elsewhere);
}
