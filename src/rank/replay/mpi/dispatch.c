#include "rank/replay/mpi/dispatch.h"

#include "rank/preload/loaded_objects.h"
#include "rank/preload/next_function.h"
#include "rank/replay/log_writer.h"
#include "rank/replay/mpi/arguments.h"
#include "rank/replay/mpi/callbacks.h"
#include "rank/replay/mpi/requests.h"
#include "rank/replay/mpi/stream.h"
#include "rank/replay/mpi/windows.h"

#include <errno.h>
#include <time.h>

#if defined(__x86_64__)
#define N_REGISTERS 6
#else
#define N_REGISTERS 8
#endif

// A function may be given more arguments than it takes, so one type serves for all.
typedef RkWord AnyCall(RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord,
                       RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord);

__attribute__((constructor)) static void prepare(void)
{
    rk_next_prepare();
}

typedef struct {
    const char *symbol;
    bool is_after_us;
    void *found;
} Search;

static bool find_wrapper(const RkObject *object, void *data)
{
    Search *search = data;
    const ElfW(Sym) *symbol =
        search->is_after_us ? rk_object_find_hidden_symbol(object, search->symbol) : NULL;
    const char *version = symbol ? rk_object_version_of(object, symbol) : NULL;
    if (version && strcmp(version, "RANKLE") == 0) {
        search->found = (void *)(object->info->dlpi_addr + symbol->st_value);
    }
    search->is_after_us |= rk_object_find_segment(object, PT_LOAD, (uintptr_t)find_wrapper) != NULL;
    return search->found;
}

// Open MPI's Fortran bindings look inside its handles, which a replay does not have, so they are
// wrapped themselves. These few differ from their functions in C, and do not look.
static bool is_passed_on(const RkMpiFunction *function)
{
    return function->is_fortran &&
           (rk_mpi.abi.kind != RK_ABI_OPEN_MPI ||
            rk_mpi_function_is_among(function,
                                     "Init Init_thread Buffer_attach Buffer_detach Free_mem"));
}

// Threads that race here find the same. Without a known MPI, the function is a stub's.
static void describe(RkExport *export, const char *symbol, const void *caller)
{
    Search search = {symbol};
    rk_objects_visit(find_wrapper, &search);
    export->wrapper = search.found;
    const RkMpiFunction *function = rk_mpi_function_new(symbol);
    if (function) {
        export->steps = rk_steps_find(function);
        export->answer = rk_local_call_find(function);
        export->is_passed_on = !rk_mpi_detect(caller) || is_passed_on(function);
        export->function = function;
    }
}

static int *find_error_code(const RkReplayCall *call)
{
    return (int *)call->passed[call->function->base.n_parameters + 1];
}

static RkWord pass_on(const RkReplayCall *call, AnyCall *next, int *error_number)
{
    const RkWord *at = call->passed;
    errno = *error_number;
    RkWord result = next(at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8], at[9], at[10],
                         at[11], at[12], at[13], at[14], at[15], at[16]);
    *error_number = errno;
    return result;
}

static RkWord call_mpi(RkReplayCall *call, AnyCall *next, int *error_number)
{
    const RkMpiFunction *function = call->function;
    rk_callbacks_expect(function);
    RkWord result = pass_on(call, next, error_number);
    rk_callbacks_expect(NULL);
    if (function->is_fortran) {
        result = find_error_code(call) ? *find_error_code(call) : 0;
    }
    call->has_succeeded = (int)result == 0;
    return result;
}

static RkWord leave(const RkExport *export, RkReplayCall *call, RkWord result)
{
    const RkMpiFunction *function = call->function;
    rk_stream_begin(RK_RECORD_RETURN, function->name, function->id);
    result = function->returns_handle ? rk_handle_exchange(result)
                                      : (RkWord)rk_stream_number((int)result);
    call->has_succeeded = !rk_callbacks_take_error() && result == 0;
    if (function->returns_integer_handle && rk_mpi.abi.kind == RK_ABI_OPEN_MPI) {
        rk_handle_set_fortran(function->roles[1].element, (int32_t)result, call->args[1]);
    }
    rk_steps_leave(export->steps, call);
    rk_stream_end();
    return result;
}

// A poll's own record is held back until it turns out to be needed.
static RkWord record(const RkExport *export, RkReplayCall *call, AnyCall *next, int *error_number)
{
    const RkMpiFunction *function = call->function;
    bool is_poll = rk_function_is_poll(function);
    uint64_t hash = is_poll ? rk_arguments_hash(call) : 0, n_callbacks = rk_callbacks_count();
    rk_stream_begin(RK_RECORD_CALL, function->name, function->id);
    rk_steps_enter(export->steps, call);
    if (!is_poll) {
        rk_stream_end();
    }
    RkWord result = call_mpi(call, next, error_number);
    if (rk_stream_has_given_up()) {
        return result;
    }
    if (is_poll && n_callbacks == rk_callbacks_count() && rk_poll_has_failed(call) &&
        !rk_windows_have_changed()) {
        rk_stream_discard();
        rk_stream_write_failed_poll(function->id, hash);
        return result;
    }
    return leave(export, call, result);
}

static RkWord replay(const RkExport *export, RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    if (rk_function_is_poll(function) &&
        rk_stream_read_failed_poll(function->name, function->id, rk_arguments_hash(call))) {
        rk_poll_fail(call);
        return 0;
    }
    rk_stream_begin(RK_RECORD_CALL, function->name, function->id);
    rk_steps_enter(export->steps, call);
    rk_callbacks_replay(function);
    return leave(export, call, 0);
}

static RkWord carry_out(const RkExport *export, RkReplayCall *call, AnyCall *next,
                        int *error_number)
{
    const RkMpiFunction *function = call->function;
    if (!function->is_covered) {
        rk_stream_give_up_at(function->name, RK_LIMIT_CALL);
    }
    if (rk_stream_has_given_up()) {
        return call_mpi(call, next, error_number);
    }
    rk_arguments_read(call);
    rk_requests_prepare(call);
    RkWord result =
        rk_is_replaying() ? replay(export, call) : record(export, call, next, error_number);
    rk_requests_clean_up(call);
    rk_regions_clear(&call->sent);
    rk_regions_clear(&call->received);
    return result;
}

static RkRoute route(const RkExport *export, RkReplayMode mode, RkReplayCall *call, AnyCall *next,
                     int *error_number)
{
    bool is_first_thread = mode != RK_REPLAY_OFF;
    RkWord result = 0;
    if (export->answer && export->answer(call, is_first_thread, &result)) {
        // What a binding calls on its way must not be logged either.
        result = rk_is_replaying() ? result : pass_on(call, next, error_number);
    } else if (is_first_thread) {
        result = carry_out(export, call, next, error_number);
    } else {
        rk_stream_give_up_in_thread(call->function->name);
        return (RkRoute){.jump = next};
    }
    if (call->function->is_fortran && rk_is_replaying() && find_error_code(call)) {
        *find_error_code(call) = (int)result;
    }
    return (RkRoute){result};
}

// A call that is not logged ends in a jump, so that the preload library sees who has made it.
RkRoute rk_mpi_dispatch(RkExport *export, const char *symbol, const RkWord *registers,
                        const RkWord *stack, const void *caller)
{
    int error_number = errno;
    RkReplayMode mode = rk_replay_enter();
    RkNext next = rk_next_get(&export->shared, symbol, caller);
    if (!export->function && !next.is_stub) {
        describe(export, symbol, caller);
    }
    RkRoute result = {.jump = export->wrapper && !next.is_stub ? export->wrapper : next.address};
    if (export->function && !export->is_passed_on && !next.is_stub &&
        (mode != RK_REPLAY_OFF || rk_replay_is_other_thread())) {
        RkWord passed[RK_MAX_PASSED + 1];
        memcpy(&passed[1], registers, N_REGISTERS * sizeof *passed);
        memcpy(&passed[1 + N_REGISTERS], stack, (RK_MAX_PASSED - N_REGISTERS) * sizeof *passed);
        RkReplayCall call = {export->function, passed};
        result = route(export, mode, &call, result.jump, &error_number);
    }
    rk_replay_leave();
    errno = error_number;
    return result;
}

// In a replay, another thread than the first gets this host's time, as it does from the C library.
static double read_own_clock(const char *name)
{
    struct timespec time = {0};
    (strcmp(name, "MPI_Wtick") == 0 ? clock_getres : clock_gettime)(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double read_clock(void **shared, const char *symbol, const void *caller)
{
    const char *name = symbol + (*symbol == 'P');
    RkReplayMode mode = rk_replay_enter();
    RkNext next = rk_next_get(shared, symbol, caller);
    if (rk_replay_is_other_thread()) {
        rk_log_name_limit(RK_LIMIT_THREAD_CALL, name);
    }
    double time_s = !rk_is_replaying() ? ((double (*)(void))next.address)()
                    : mode == RK_REPLAY_OFF || rk_stream_has_given_up() ? read_own_clock(name)
                                                                        : 0;
    if (mode != RK_REPLAY_OFF && !rk_stream_has_given_up()) {
        rk_stream_begin(RK_RECORD_CALL, name, rk_mpi_function_id(name));
        rk_stream_bytes(&time_s, sizeof time_s);
        rk_stream_end();
    }
    rk_replay_leave();
    return time_s;
}

// The symbol's version hides it from dlsym(), as in preload/intercept.c.
#define EXPORT_CLOCK(symbol)                                                                       \
    RK_EXPORTED double symbol(void);                                                               \
    __asm__(".symver " #symbol "," #symbol "@RANKLE");                                             \
    double symbol(void)                                                                            \
    {                                                                                              \
        static void *shared;                                                                       \
        return read_clock(&shared, #symbol, __builtin_return_address(0));                          \
    }
EXPORT_CLOCK(MPI_Wtime)
EXPORT_CLOCK(PMPI_Wtime)
EXPORT_CLOCK(MPI_Wtick)
EXPORT_CLOCK(PMPI_Wtick)
