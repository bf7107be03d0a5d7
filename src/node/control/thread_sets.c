#include "node/control/thread_sets.h"

#include "common/base/scoped.h"
#include "node/control/python_frames.h"

bool rk_thread_is_in_set(RkInferior *inferior, int id, const RkThreadSet *set)
{
    const RkInferiorThread *thread = rk_inferior_find_thread(inferior, id);
    if (!thread || rk_thread_set_has_number(set, thread->number) || set->names->len == 0) {
        return thread && rk_thread_set_has_number(set, thread->number);
    }
    g_autofree char *name = inferior->backend->inspect->read_thread_name(inferior, id);
    return rk_thread_set_has_name(set, name) ||
           rk_thread_set_has_name(set, rk_python_read_thread_name(inferior, id));
}

bool rk_inferior_lacks_threads(const RkInferior *inferior, const char *threads)
{
    g_autoptr(RkThreadSet) set = threads ? rk_thread_set_parse(threads, NULL) : NULL;
    if (!set || set->names->len > 0) {
        return false;
    }
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->rank_process->threads) {
        if (rk_thread_set_has_number(set, thread->number)) {
            return false;
        }
    }
    return true;
}
