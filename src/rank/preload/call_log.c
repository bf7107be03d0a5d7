#include "rank/preload/call_log.h"

#include "common/rank_interface/mpi_signatures.h"
#include "rank/preload/call_sites.h"
#include "rank/preload/handle_log.h"
#include "rank/preload/recorder.h"
#include "rank/preload/thread_stack.h"

#include <errno.h>
#include <string.h>

enum {
    ERROR_STRING_BYTES = 4096, // Above any MPI_MAX_ERROR_STRING.
    MAX_STEM_BYTES = 48,
};

_Thread_local const RkWord *rk_unrecorded_call;

typedef struct {
    const char *stem, *parameters;
} Signature;

#define SIGNATURE(stem, n, changes_state, parameters) {#stem, parameters},
static const Signature signatures[] = {RK_MPI_SIGNATURES(SIGNATURE)};

// The library's own functions. Ours, of the same names, would log these calls too.
static struct {
    int (*error_class)(int code, int *error_class);
    int (*error_string)(int code, char *text, int *length);
    int (*type_extent)(RkWord datatype, int64_t *start, int64_t *bytes);
    int (*type_true_extent)(RkWord datatype, int64_t *start, int64_t *bytes);
    int (*comm_remote_size)(RkWord comm, int *size);
} mpi;

// @target is all zeros.
static void copy_text(char *target, size_t size, const char *text)
{
    memcpy(target, text, strnlen(text, size - 1));
}

static int compare_stem(const void *stem, const void *signature)
{
    return strcmp(stem, ((const Signature *)signature)->stem);
}

static const Signature *find_signature(const RkWord *kept)
{
    static const Signature unknown = {"", ""};
    char stem[MAX_STEM_BYTES] = "";
    copy_text(stem, sizeof stem, strchr((const char *)kept[RK_KEPT_NAME_WORD], '_') + 1);
    size_t length = strlen(stem);
    if (length > 2 && strcmp(stem + length - 2, "_c") == 0) {
        stem[length - 2] = '\0';
    }
    const Signature *found = bsearch(stem, signatures, sizeof signatures / sizeof *signatures,
                                     sizeof *signatures, compare_stem);
    return found ? found : &unknown;
}

static const char *next_parameter(const char *parameter)
{
    parameter += strcspn(parameter, " ");
    return parameter + (*parameter == ' ');
}

// A tool has passed the call on, or MPI makes it for itself. An exception may have left an
// unrecorded call without clearing the variable, so its frame must still be there. On a
// coroutine's stack that cannot be checked, since the stack may be gone.
static bool is_nested(const RkWord *kept)
{
    const RkWord *outer = rk_unrecorded_call;
    return rk_thread.outer || (outer > kept && rk_thread_stack_holds((uintptr_t)outer) &&
                               outer[RK_KEPT_MARK_WORD] == RK_KEPT_CALL_MARK);
}

static uint16_t find_site(const RkWord *kept)
{
    return is_nested(kept) ? RK_NO_SITE : rk_call_site();
}

// MPICH's handles are ints, except for its files.
static uint64_t read_handle(RkHandleKind kind, RkWord address)
{
    return kind == RK_HANDLE_FILE ? *(const RkWord *)address
                                  : rk_abi_handle_at(&rk_recorder.abi, address, 0);
}

static bool is_running(void)
{
    return rk_recorder.recording && rk_call_log.lifetime == RK_LIFETIME_INITIALIZED;
}

static void note_init(const void *caller)
{
    const RkAbi *abi = &rk_recorder.abi;
    rk_call_log.lifetime = RK_LIFETIME_INITIALIZED;
    if (!rk_recorder.recording) {
        return;
    }
    rk_call_log.interface = abi->kind == RK_ABI_MPICH      ? RK_INTERFACE_MPICH
                            : abi->kind == RK_ABI_STANDARD ? RK_INTERFACE_STANDARD
                                                           : RK_INTERFACE_OPEN_MPI;
    rk_call_log.world_size = (uint32_t)rk_recorder.page->header.size;
    mpi.error_class = rk_abi_find_next("PMPI_Error_class", caller);
    mpi.error_string = rk_abi_find_next("PMPI_Error_string", caller);
    mpi.type_extent = rk_abi_find_next("PMPI_Type_get_extent_x", caller);
    mpi.type_true_extent = rk_abi_find_next("PMPI_Type_get_true_extent_x", caller);
    mpi.comm_remote_size = rk_abi_find_next("PMPI_Comm_remote_size", caller);
}

// Returns how many ranks a message on @comm can go to, or -1.
static int count_peers(RkWord comm)
{
    int is_inter = 0, size = -1;
    rk_recorder.abi.comm_test_inter(comm, &is_inter);
    if (!is_inter) {
        rk_recorder.abi.comm_size(comm, &size);
    } else if (mpi.comm_remote_size) {
        mpi.comm_remote_size(comm, &size);
    }
    return size;
}

static void note_commit(uint64_t datatype)
{
    RkLoggedHandle committed = {datatype, .kind = RK_HANDLE_DATATYPE};
    int64_t start;
    if (mpi.type_extent && mpi.type_true_extent) {
        rk_recorder.abi.type_size_x(datatype, &committed.size);
        mpi.type_extent(datatype, &start, &committed.stride);
        mpi.type_true_extent(datatype, &committed.true_start, &committed.true_bytes);
        rk_handle_log_commit(&committed);
    }
}

static void note_made_handles(const RkWord *kept, const Signature *signature)
{
    const RkWord *argument = kept + RK_KEPT_ARGUMENTS_WORD;
    RkWord comm = 0;
    for (const char *at = signature->parameters; *at; at = next_parameter(at), argument++) {
        comm = *at == 'c' ? *argument & rk_recorder.abi.handle_mask : comm;
        if (*at != '+' || !*argument) {
            continue;
        }
        RkHandleKind kind = rk_handle_kind_from_letter(at[1]);
        RkLoggedHandle made = {read_handle(kind, *argument), .size = -1, .kind = kind};
        if (kind == RK_HANDLE_COMMUNICATOR && made.handle == rk_recorder.abi.comm_null) {
            continue;
        }
        // The communicator of a nonblocking call may not be used yet.
        if (kind == RK_HANDLE_COMMUNICATOR && !strstr(at, "Q:") && !is_nested(kept)) {
            made.size = count_peers(made.handle);
        } else if (kind == RK_HANDLE_WINDOW && !is_nested(kept)) {
            made.size = count_peers(comm);
        }
        made.site = find_site(kept);
        rk_handle_log_add(&made);
    }
}

// Returns the entry for @failure. Needs the lock.
static uint32_t choose_entry(const RkLoggedFailure *failure)
{
    for (uint32_t i = 0; i < rk_call_log.n_failures; i++) {
        const RkLoggedFailure *known = &rk_call_log.failures[i];
        if (known->name == failure->name && known->site == failure->site &&
            known->error_class == failure->error_class) {
            return i;
        }
    }
    rk_call_log.n_failures += rk_call_log.n_failures < RK_FAILED_CALLS_KEPT;
    rk_call_log.failures[rk_call_log.n_failures - 1].times = 0;
    return rk_call_log.n_failures - 1;
}

// A callback of the program's may have returned any number, which MPI has passed on.
static bool can_describe_error(int code)
{
    const int *last = rk_recorder.abi.last_error_code;
    return mpi.error_class && mpi.error_string && code > 0 && (!last || code <= *last);
}

static void note_failure(const RkWord *kept, const Signature *signature, int code, uint16_t site)
{
    RkLoggedFailure failure = {kept[RK_KEPT_NAME_WORD], .site = site};
    char message[ERROR_STRING_BYTES] = "";
    int length = 0;
    mpi.error_class(code, &failure.error_class);
    mpi.error_string(code, message, &length);
    // MPICH's message ends with what is most specific.
    size_t excess = strlen(message) - strnlen(message, sizeof failure.message - 1);
    copy_text(failure.message, sizeof failure.message, message + excess);
    size_t i = 0;
    for (const char *at = signature->parameters; *at; at = next_parameter(at), i++) {
        failure.arguments[i] = kept[RK_KEPT_ARGUMENTS_WORD + i];
        if (strncmp(at, "s:filename", strlen("s:filename")) == 0 && failure.arguments[i]) {
            copy_text(failure.text, sizeof failure.text, (const char *)failure.arguments[i]);
        }
    }
    rk_lock();
    uint32_t index = choose_entry(&failure);
    failure.times = rk_call_log.failures[index].times + 1;
    rk_call_log.failures[index] = failure;
    rk_call_log.latest_failure = index;
    rk_unlock();
}

void rk_call_log_begin(const RkWord *kept)
{
    int saved_errno = errno;
    const Signature *signature = find_signature(kept);
    const char *first = signature->parameters;
    // MPI replaces the handle that it frees, so that is read now.
    if (is_running() && *first == '-' && kept[RK_KEPT_ARGUMENTS_WORD]) {
        RkHandleKind kind = rk_handle_kind_from_letter(first[1]);
        rk_handle_log_free(kind, read_handle(kind, kept[RK_KEPT_ARGUMENTS_WORD]), find_site(kept));
    } else if (is_running() && strcmp(signature->stem, "Finalize") == 0 &&
               !rk_call_log.finalize_site) {
        rk_call_log.finalize_site = find_site(kept);
    }
    errno = saved_errno;
}

void rk_call_log_end(const RkWord *kept, int result)
{
    int saved_errno = errno;
    const Signature *signature = find_signature(kept);
    const char *stem = signature->stem;
    if (result != 0) {
        if (is_running() && can_describe_error(result) && !is_nested(kept)) {
            note_failure(kept, signature, result, find_site(kept));
        }
    } else if (strcmp(stem, "Init") == 0 || strcmp(stem, "Init_thread") == 0) {
        note_init(rk_recorder.abi.comm_size);
    } else if (strcmp(stem, "Finalize") == 0) {
        rk_call_log.lifetime = RK_LIFETIME_FINALIZED;
    } else if (strcmp(stem, "Session_init") == 0) {
        rk_call_log.has_session = true;
    } else if (is_running() && strcmp(stem, "Type_commit") == 0) {
        note_commit(read_handle(RK_HANDLE_DATATYPE, kept[RK_KEPT_ARGUMENTS_WORD]));
    } else if (is_running()) {
        note_made_handles(kept, signature);
    }
    errno = saved_errno;
}
