#include "rank/mpi_check/arguments.h"

#include "rank/mpi_check/comms.h"
#include "rank/mpi_check/datatypes.h"
#include "rank/mpi_check/handles.h"
#include "rank/mpi_check/sites.h"

#include <string.h>

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0) {
        names++;
    }
    return *names;
}

// A file's null handle is allowed where it stands for the default error handler.
static bool is_null(char kind, RkWord handle)
{
    const RkAbi *abi = &rk_mpi.abi;
    switch (kind) {
    case 'c':
        return !handle || handle == abi->comm_null;
    case 't':
        return !handle || handle == abi->datatype_null;
    case 'g':
        return !handle || handle == abi->group_null;
    case 'o':
        return !handle || handle == rk_mpi.op_null;
    case 'w':
        return !handle || handle == rk_mpi.window_null;
    default:
        return false;
    }
}

// A file's handle is a pointer under MPICH too.
static RkWord read_handle(const RkMpiCall *call, int position)
{
    const RkParameter *parameter = &call->function->parameters[position];
    if (!call->args[position]) {
        return 0;
    }
    if (parameter->kind == 'f') {
        return parameter->effect ? *(const RkWord *)call->args[position] : call->args[position];
    }
    return parameter->effect ? rk_handle_behind(call, position) : rk_handle_at(call, position);
}

static bool is_predefined(char kind, RkWord handle)
{
    const RkAbi *abi = &rk_mpi.abi;
    for (int i = RK_REDUCTION_OTHER + 1; kind == 'o' && i < RK_N_REDUCTIONS; i++) {
        if (handle == abi->reductions[i]) {
            return true;
        }
    }
    return kind == 'c' ? handle == abi->comm_world || handle == abi->comm_self
                       : kind == 't' && rk_abi_is_predefined_datatype(abi, handle);
}

// Functions that are not wrapped make datatypes and groups too, perhaps with a freed one's handle.
static void check_handle(RkMpiCall *call, int position)
{
    const RkParameter *parameter = &call->function->parameters[position];
    RkWord handle = read_handle(call, position);
    const RkHandle *known = rk_handles_find(parameter->kind, handle);
    if (is_null(parameter->kind, handle)) {
        rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_NULL_HANDLE});
    } else if (known && !known->n_references && !strchr("tgo", parameter->kind)) {
        rk_refuse(call, position,
                  (RkTraceMistake){RK_PROBLEM_FREED_HANDLE, .other_site = known->freed});
    } else if (known && !known->n_references) {
        RkTraceMistake mistake = {RK_PROBLEM_FREED_HANDLE, .other_site = known->freed};
        memcpy(mistake.argument, parameter->name, sizeof mistake.argument);
        rk_report_provisionally(call, mistake);
    } else if (parameter->effect && !(known && known->made) &&
               is_predefined(parameter->kind, handle)) {
        rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_PREDEFINED});
    } else if (known && strchr("cwf", parameter->kind) && !call->comm) {
        call->comm = rk_shared_hold(known->details);
    }
    if (parameter->effect && known) {
        call->freed = handle;
        call->freed_serial = known->serial;
    }
}

static void check_number(RkMpiCall *call, int position)
{
    static const char *const amounts[] = {"count",    "incount",   "blocklength", "size",
                                          "ndims",    "n",         "nnodes",      "partitions",
                                          "indegree", "outdegree", NULL};
    const char *name = call->function->parameters[position].name;
    int64_t value = rk_number_at(call, position);
    if (value > 0) {
        return;
    }
    if (value < 0 &&
        (is_one_of(name, amounts) || (strcmp(name, "color") == 0 && value != RK_MPI_UNDEFINED))) {
        rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_NEGATIVE, .numbers = {value}});
    } else if (strcmp(name, "disp_unit") == 0) {
        rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_BAD_VALUE, .numbers = {value}});
    }
}

// An array may be NULL if it is empty, and so may a status that is ignored.
static void check_pointer(RkMpiCall *call, int position)
{
    static const char *const results[] = {"flag",    "rank",     "size",    "count",    "provided",
                                          "baseptr", "outcount", "message", "position", NULL};
    const RkParameter *parameter = &call->function->parameters[position];
    bool ignores_with_null = rk_mpi.abi.status_ignore == 0;
    if (parameter->effect || strchr("QTC", parameter->kind) ||
        is_one_of(parameter->name, results) ||
        (!ignores_with_null && strcmp(parameter->name, "status") == 0)) {
        rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_NULL_POINTER});
    }
}

void rk_arguments_check(RkMpiCall *call)
{
    const RkFunction *function = call->function;
    for (int i = 1; i <= function->n_parameters && !call->is_bad; i++) {
        const RkParameter *parameter = &function->parameters[i];
        if (parameter->is_exempt) {
            continue;
        }
        if (strchr("inl", parameter->kind)) {
            check_number(call, i);
        } else if (!call->args[i] && (parameter->effect || strchr("pQTC", parameter->kind))) {
            check_pointer(call, i);
        } else if (parameter->effect == '+' && strchr("cwf", parameter->kind)) {
            rk_handles_before_making(call);
        } else if (parameter->effect != '+' && strchr("ctgowf", parameter->kind)) {
            check_handle(call, i);
        }
    }
    if (function->rule && !call->is_bad) {
        function->rule(call);
    }
}

static void note_made(RkMpiCall *call, int position)
{
    const RkFunction *function = call->function;
    char kind = function->parameters[position].kind;
    RkWord handle = read_handle(call, position);
    if (is_null(kind, handle)) {
        return;
    }
    if (kind == 'g' || (kind == 't' && call->comm)) {
        // A group, or a datatype of a file's view, may be one that the program has already.
        if (!is_predefined(kind, handle)) {
            rk_handles_add_reference(kind, handle, rk_site_of(call));
        }
        return;
    }
    const RkHandle *original =
        rk_function_is(function, "Type_dup") ? rk_handles_find('t', rk_handle_at(call, 1)) : NULL;
    bool is_copy = call->row->family == RK_FAMILY_TYPE_READY;
    bool is_uncommitted = kind == 't' && (!is_copy || (original && original->is_uncommitted));
    RkHandle *made = rk_handles_add(kind, handle, rk_site_of(call));
    if (made) {
        made->is_uncommitted = is_uncommitted;
        made->may_be_uncommitted = is_copy && !(original && original->details);
    }
    if (strchr("cwf", kind)) {
        rk_comms_add(call, kind, handle);
    }
}

// Another thread may have been given the handle since MPI freed it.
static void note_freed(RkMpiCall *call, char kind)
{
    RkHandle *handle = rk_handles_find(kind, call->freed);
    if (call->comm) {
        rk_comms_end(call->comm);
    }
    if (handle && handle->serial == call->freed_serial) {
        rk_handles_release(handle, rk_site_of(call));
    }
}

static void note_committed(RkWord value)
{
    RkHandle *handle = rk_handles_find('t', value);
    handle = handle && handle->n_references ? handle : rk_handles_add('t', value, 0);
    if (handle) {
        handle->is_uncommitted = handle->may_be_uncommitted = false;
    }
}

// MPICH gives back the members' own handles, which the program then frees once more.
static void note_members(const RkMpiCall *call)
{
    int64_t n_types = rk_library_read_envelope(rk_handle_at(call, 1)).n_types;
    for (int i = 0; i < n_types; i++) {
        RkWord value = rk_abi_handle_at(&rk_mpi.abi, call->args[call->row->large ? 9 : 7], i);
        RkHandle *handle = rk_handles_find('t', value);
        if (handle && handle->n_references) {
            handle->n_references++;
        } else if (!is_predefined('t', value) && (handle = rk_handles_add('t', value, 0))) {
            handle->may_be_uncommitted = true;
        }
    }
}

void rk_arguments_note_handles(RkMpiCall *call)
{
    const RkFunction *function = call->function;
    for (int i = 1; i <= function->n_parameters; i++) {
        if (function->parameters[i].effect == '+') {
            note_made(call, i);
            rk_handles_note_place(call->site, call->args[i]);
        } else if (function->parameters[i].effect == '-' && call->freed_serial) {
            note_freed(call, function->parameters[i].kind);
        }
    }
    if (call->row->id == RK_CALL_Type_commit) {
        note_committed(rk_handle_behind(call, 1));
    } else if (!call->row->id && function->parameters[1].kind == 't' &&
               rk_function_is(function, "Type_get_contents")) {
        note_members(call);
    }
}

bool rk_arguments_check_peer(RkMpiCall *call, int position)
{
    int peer = rk_int_at(call, position);
    return !call->comm || peer == rk_mpi.abi.proc_null ||
           (peer >= 0 && peer < call->comm->n_peers) ||
           rk_refuse(call, position,
                     (RkTraceMistake){RK_PROBLEM_BAD_RANK, .numbers = {peer, call->comm->n_peers}});
}

// Only what no MPI defines is refused. Sums of characters and of bytes are common extensions.
static bool suits(RkReduction reduction, const RkType *type)
{
    RkBasicClass class = rk_basic_class(type->runs[0].basic);
    switch (reduction) {
    case RK_REDUCTION_OTHER:
        return true;
    case RK_REDUCTION_MINLOC:
    case RK_REDUCTION_MAXLOC:
        return type->is_pair;
    case RK_REDUCTION_MAX:
    case RK_REDUCTION_MIN:
        return class != RK_CLASS_COMPLEX;
    case RK_REDUCTION_SUM:
    case RK_REDUCTION_PROD:
        return class != RK_CLASS_LOGICAL;
    default:
        return type->is_pair || (class != RK_CLASS_REAL && class != RK_CLASS_COMPLEX);
    }
}

int rk_arguments_check_operator(RkMpiCall *call, int position, const RkType *type)
{
    RkWord handle = rk_handle_at(call, position);
    int reduction = RK_N_REDUCTIONS - 1;
    while (reduction > RK_REDUCTION_OTHER && handle != rk_mpi.abi.reductions[reduction]) {
        reduction--;
    }
    if (call->row->family != RK_FAMILY_TRANSFER &&
        (handle == rk_mpi.op_replace || handle == rk_mpi.op_none)) {
        rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_NO_REDUCTION});
    } else if (type && type->is_predefined && type->n_runs && !suits(reduction, type)) {
        rk_report(
            call, &call->function->parameters[position],
            (RkTraceMistake){RK_PROBLEM_BAD_OPERATOR, .numbers = {reduction, type->runs[0].basic}});
    }
    return reduction;
}
