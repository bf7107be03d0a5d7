/* The exported functions. Each call is intercepted under both its names, since Fortran bindings
 * go straight to PMPI_, and passed on to the next function of the same name, which may be
 * another tool's. Only the outermost call of a thread is recorded. */
#include "rank/preload/blocking.h"
#include "rank/preload/call_log.h"
#include "rank/preload/families.h"
#include "rank/preload/next_function.h"
#include "rank/preload/parameter_lists.h"

// The table is in this file so that the compiler can fold its fields into each exported function.
static const RkCall calls[RK_N_CALLS] = {RK_CALL_ROWS};

static void (*const families[RK_N_FAMILIES])(RkCallContext *context) = {
    [RK_FAMILY_SEND] = rk_enter_send,
    [RK_FAMILY_RECEIVE] = rk_enter_receive,
    [RK_FAMILY_SENDRECV] = rk_enter_sendrecv,
    [RK_FAMILY_POLL_PROBE] = rk_enter_poll_probe,
    [RK_FAMILY_POST] = rk_enter_post,
    [RK_FAMILY_START] = rk_enter_start,
    [RK_FAMILY_WAIT] = rk_enter_wait,
    [RK_FAMILY_TEST] = rk_enter_test,
    [RK_FAMILY_CANCEL] = rk_enter_cancel,
    [RK_FAMILY_REQUEST_FREE] = rk_enter_request_free,
    [RK_FAMILY_COLLECTIVE] = rk_enter_collective,
    [RK_FAMILY_READY] = rk_enter_ready,
    [RK_FAMILY_LOCK] = rk_enter_lock,
    [RK_FAMILY_UNLOCK] = rk_enter_flush,
    [RK_FAMILY_FLUSH] = rk_enter_flush,
    [RK_FAMILY_TRANSFER] = rk_enter_transfer,
    [RK_FAMILY_WIN_POST] = rk_enter_win_post,
    [RK_FAMILY_WIN_START] = rk_enter_win_start,
    [RK_FAMILY_WIN_COMPLETE] = rk_enter_win_complete,
    [RK_FAMILY_WIN_WAIT] = rk_enter_win_wait,
    [RK_FAMILY_OPAQUE] = rk_enter_opaque,
    [RK_FAMILY_INIT] = rk_enter_init,
    [RK_FAMILY_SESSION_INIT] = rk_enter_session_init,
    [RK_FAMILY_SESSION_FINALIZE] = rk_enter_session_finalize,
    [RK_FAMILY_FINALIZE] = rk_enter_finalize,
    [RK_FAMILY_ABORT] = rk_enter_abort,
    [RK_FAMILY_COMM_FREE] = rk_enter_comm_free,
    [RK_FAMILY_SET_NAME] = rk_enter_set_name,
    [RK_FAMILY_TYPE_READY] = rk_enter_type_ready,
    [RK_FAMILY_TYPE_FREE] = rk_enter_type_free,
};

// A tool, or MPI itself, passes a call on under a PMPI_ name. Any other inner call comes from a
// callback, or follows an exception that left the outer call without returning through us.
static void enter_nested(const RkCallContext *context, const RkEntry *entry)
{
    const RkEntry *outer = rk_thread.outer;
    RkFamily family = entry->call->family;
    if (entry != outer && entry->symbol[0] == 'P' && family == outer->call->family) {
        return;
    }
    rk_thread.slot->nested = true;
    if (family == RK_FAMILY_START) {
        // Its messages go uncounted, and it names no communicator.
        rk_recorder_add_gap(RK_GAP_NESTED);
    } else if (family != RK_FAMILY_TEST && family != RK_FAMILY_POLL_PROBE) {
        rk_change_begin();
        int comm = entry->call->comm ? rk_comms_find(context) : RK_NO_SLOT;
        if (comm >= 0) {
            rk_recorder.page->comms[comm].gaps |= RK_GAP_NESTED;
        }
        rk_change_end();
    }
}

// Tests whether MPI makes this call for itself, as ROMIO does. A callback of the program's that
// ends in a jump to MPI also seems to call from there, but under the MPI_ name.
static bool is_made_by_mpi(const RkEntry *entry, const void *caller)
{
    const RkAbi *abi = &rk_recorder.abi;
    if (!rk_abi_owns(abi, caller)) {
        return abi->kind != RK_ABI_MPICH && rk_abi_is_component(caller);
    }
    return (entry->symbol[0] == 'P' && !abi->has_fortran) ||
           (rk_thread.outer && rk_call_uses_file(rk_thread.outer->call));
}

static void enter(RkCallContext *context, const RkEntry *entry, void *next, const void *caller)
{
    RkFamily family = entry->call->family;
    context->next = next;
    context->caller = caller;
    if (!rk_recorder.recording) {
        if (family >= RK_FAMILY_INIT && family <= RK_FAMILY_SESSION_FINALIZE) {
            families[family](context);
        }
    } else if (family >= RK_FAMILY_INIT) {
        families[family](context);
    } else if (is_made_by_mpi(entry, caller)) {
        return;
    } else if (rk_thread.outer) {
        enter_nested(context, entry);
    } else if (rk_thread.slot || rk_recorder_adopt_thread()) {
        rk_thread.outer = entry;
        context->outermost = true;
        families[family](context);
    }
}

RK_HOT void prepare(RkCallContext *context, const RkCall *call, RkWord *args)
{
    context->call = call;
    context->args = args;
    context->leave = NULL;
    context->channel = NULL;
    context->outermost = false;
}

// Programs go on after an error on a file, and it leaves the counts exact.
RK_HOT int leave_outermost(const RkCall *call, int result)
{
    rk_thread.outer = NULL;
    if (RK_RARELY(result != 0) && !rk_call_uses_file(call)) {
        rk_recorder_add_gap(RK_GAP_FAILED);
    }
    return result;
}

static int leave(RkCallContext *context, int result)
{
    if (context->leave) {
        context->leave(context, result == 0);
    }
    return context->outermost ? leave_outermost(context->call, result) : result;
}

// Does what enter() does, for the usual send or receive, with no table read and no call made.
// Returns NULL for anything else.
RK_HOT void *enter_directly(RkCallContext *context, RkEntry *entry)
{
    void *next = __atomic_load_n(&entry->next, __ATOMIC_RELAXED);
    if (RK_RARELY(!rk_direct_applies(context) || !next)) {
        return NULL;
    }
    rk_thread.outer = entry;
    rk_direct_enter(context);
    return next;
}

RK_HOT int leave_direct_receive(const RkCall *call, int result)
{
    rk_direct_leave_receive(result == 0);
    return leave_outermost(call, result);
}

// A direct send does not spend time on RK_KEEP_CALL, since the ledger has its arguments.
__attribute__((noinline)) static int leave_direct_send(const RkEntry *entry, int result)
{
    rk_leave_send(NULL, result == 0);
    leave_outermost(entry->call, result);
    if (RK_RARELY(result != 0)) {
        const RkLedgerOp *op = &rk_thread.slot->ops[0];
        RK_KEEP_CALL(kept, entry->symbol, false, op->buffer, op->count, rk_last_message.datatype,
                     op->peer, op->tag, rk_last_message.comm)
        return rk_call_log_leave(kept, false, result);
    }
    return result;
}

// Tests whether @call may make, free or commit a handle, or start or end MPI.
RK_HOT bool changes_state(const RkCall *call)
{
    return call->created || call->frees || call->family >= RK_FAMILY_OPAQUE;
}

#define PASSED(i) args[i]

#define BEGIN_CALL(id, n)                                                                          \
    RkWord args[] = {0, LIST_##n(RECEIVED, )};                                                     \
    RkCallContext context;                                                                         \
    prepare(&context, &calls[id], args)

// The symbol gets a version that is not the default. The dynamic linker binds a program's calls to
// it, but dlsym() does not find it, so a program that asks whether it has MPI gets the true answer.
// The direct path has a context of its own, whose address never escapes, so it stays in registers.
#define EXPORT(function, id, n)                                                                    \
    __attribute__((visibility("default"))) int function(LIST_##n(PARAMETER, void));                \
    __asm__(".symver " #function "," #function "@RANKLE");                                         \
    int function(LIST_##n(PARAMETER, void))                                                        \
    {                                                                                              \
        static RkEntry entry = {&calls[id], #function};                                            \
        int (*next)(LIST_##n(PARAMETER, void));                                                    \
        const bool is_logged = changes_state(&calls[id]);                                          \
        if (calls[id].family == RK_FAMILY_SEND) {                                                  \
            BEGIN_CALL(id, n);                                                                     \
            next = enter_directly(&context, &entry);                                               \
            if (next) {                                                                            \
                return leave_direct_send(&entry, next(LIST_##n(PASSED, )));                        \
            }                                                                                      \
        }                                                                                          \
        if (calls[id].family == RK_FAMILY_RECEIVE) {                                               \
            RK_KEEP_CALL(kept, #function, false, LIST_##n(RECEIVED, ))                             \
            BEGIN_CALL(id, n);                                                                     \
            next = enter_directly(&context, &entry);                                               \
            if (next) {                                                                            \
                return rk_call_log_leave(                                                          \
                    kept, false, leave_direct_receive(&calls[id], next(LIST_##n(PASSED, ))));      \
            }                                                                                      \
            rk_call_log_leave(kept, false, 0);                                                     \
        }                                                                                          \
        RkNext found = rk_next_get(&entry.next, #function, __builtin_return_address(0));           \
        next = found.address;                                                                      \
        if (RK_RARELY(found.is_stub)) {                                                            \
            return next(LIST_##n(RECEIVED, ));                                                     \
        }                                                                                          \
        RK_KEEP_CALL(kept, #function, is_logged, LIST_##n(RECEIVED, ))                             \
        BEGIN_CALL(id, n);                                                                         \
        enter(&context, &entry, next, __builtin_return_address(0));                                \
        return rk_call_log_leave(kept, is_logged, leave(&context, next(LIST_##n(PASSED, ))));      \
    }

#define EXPORT_BOTH(stem, n, ...)                                                                  \
    EXPORT(MPI_##stem, RK_CALL_##stem, n) EXPORT(PMPI_##stem, RK_CALL_##stem, n)
RK_CALLS(EXPORT_BOTH)

#define EXPORT_EXTENSION(stem, n, ...)                                                             \
    EXPORT(MPIX_##stem, RK_CALL_X_##stem, n) EXPORT(PMPIX_##stem, RK_CALL_X_##stem, n)
RK_EXTENSION_CALLS(EXPORT_EXTENSION)
