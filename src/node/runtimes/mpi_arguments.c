#include "node/runtimes/mpi_arguments.h"

#include "common/base/text.h"
#include "common/rank_interface/mpi_signatures.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>

#define SIGNATURE(stem, n, changes_state, parameters) {"MPI_" #stem, parameters},
static const struct {
    const char *call, *parameters;
} signatures[] = {RK_MPI_SIGNATURES(SIGNATURE)};

static RkMpiArgument parse_argument(const RkProcessView *view, const char *parameter, bool is_large,
                                    uint64_t value)
{
    RkMpiArgument argument = {rk_text_intern(strchr(parameter, ':') + 1), *parameter};
    if (strchr("+-", *parameter)) {
        argument.effect = *parameter;
        argument.kind = g_ascii_toupper(parameter[1]);
    } else if (*parameter == 'n') {
        argument.kind = is_large ? 'l' : 'i';
    }
    argument.value = argument.kind == 'i' ? (uint64_t)(int64_t)(int32_t)value
                     : strchr("ctogwfqh", argument.kind)
                         ? value & rk_mpi_handle_mask(view->log.interface, argument.kind)
                         : value;
    return argument;
}

// @values has @n_values words, which may be more than the call has arguments.
static RkKeptCall parse(const RkProcessView *view, uint64_t name_address, const uint64_t *values,
                        size_t n_values)
{
    g_autofree char *symbol = rk_process_view_string(view, name_address);
    if (!rk_text_matches(symbol, "MPI_* PMPI_*")) {
        return (RkKeptCall){0};
    }
    char *name = symbol + (*symbol == 'P');
    RkKeptCall call = {.is_large = g_str_has_suffix(name, "_c")};
    name[strlen(name) - (call.is_large ? strlen("_c") : 0)] = '\0';
    call.call = rk_text_intern(name);
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (!g_str_equal(signatures[i].call, name)) {
            continue;
        }
        g_auto(GStrv) parameters = g_strsplit(signatures[i].parameters, " ", -1);
        for (size_t j = 0; j < n_values && parameters[j]; j++) {
            call.arguments[call.n_arguments++] =
                parse_argument(view, parameters[j], call.is_large, values[j]);
        }
    }
    return call;
}

static RkKeptCall read_frame(const RkProcessView *view, const GArray *frames, size_t index)
{
    uint64_t start;
    g_autoptr(GBytes) bytes = rk_process_view_read_frame(view, frames, index, &start);
    size_t size;
    const uint64_t *words = g_bytes_get_data(bytes, &size);
    size_t n_words = size / sizeof *words;
    const char *function = rk_machine_frame_function(&g_array_index(frames, RkMachineFrame, index));
    for (size_t i = 0; i + RK_KEPT_ARGUMENTS_WORD <= n_words; i++) {
        if (words[i + RK_KEPT_MARK_WORD] != RK_KEPT_CALL_MARK) {
            continue;
        }
        size_t first = i + RK_KEPT_ARGUMENTS_WORD;
        RkKeptCall call = parse(view, words[i + RK_KEPT_NAME_WORD], words + first, n_words - first);
        if (call.call && strstr(function, call.call)) {
            return call;
        }
    }
    return (RkKeptCall){0};
}

RkKeptCall rk_kept_call_find(const RkProcessView *view, const GArray *frames)
{
    RkKeptCall found = {0};
    for (size_t i = 0; i < frames->len; i++) {
        const RkMachineFrame *frame = &g_array_index(frames, RkMachineFrame, i);
        const char *module = frame->module ? rk_module_name(frame->module) : NULL;
        // Further out are only calls that have called the program back.
        if (found.call && !g_str_equal(found.call, "MPI_Abort") && !rk_module_is_runtime(module)) {
            break;
        }
        if (rk_text_matches(module, "librankle-preload.*") &&
            rk_text_matches(rk_machine_frame_function(frame), "MPI_* PMPI_*")) {
            RkKeptCall call = read_frame(view, frames, i);
            found = call.call ? call : found;
        }
    }
    return found;
}

RkKeptCall rk_kept_call_from_log(const RkProcessView *view, const RkLoggedFailure *failure)
{
    RkKeptCall call = parse(view, failure->name, failure->arguments, RK_MAX_MPI_ARGUMENTS);
    call.returned = failure;
    return call;
}

const RkMpiArgument *rk_kept_call_argument(const RkKeptCall *call, const char *patterns)
{
    for (size_t i = 0; i < call->n_arguments; i++) {
        if (rk_text_matches(call->arguments[i].name, patterns)) {
            return &call->arguments[i];
        }
    }
    return NULL;
}

RkMpiHandle rk_kept_call_communicator(const RkProcessView *view, const RkKeptCall *call)
{
    for (size_t i = 0; i < call->n_arguments; i++) {
        const RkMpiArgument *argument = &call->arguments[i];
        if (argument->kind == 'c' || argument->kind == 'w') {
            return rk_mpi_handle_describe(view, argument->kind, argument->value);
        }
    }
    return (RkMpiHandle){.logged.size = -1};
}

bool rk_kept_call_read_count(const RkProcessView *view, const RkKeptCall *call, uint64_t array,
                             size_t index, int64_t *count)
{
    if (call->returned) {
        return false;
    }
    if (call->is_large) {
        return rk_process_view_read(view, array + index * sizeof *count, count, sizeof *count);
    }
    int32_t narrow = 0;
    bool is_read =
        rk_process_view_read(view, array + index * sizeof narrow, &narrow, sizeof narrow);
    *count = narrow;
    return is_read;
}

bool rk_kept_call_may_ignore(const RkProcessView *view, const RkKeptCall *call,
                             const RkMpiArgument *argument, uint32_t rank)
{
    const RkMpiArgument *root = rk_kept_call_argument(call, "root");
    const RkMpiArgument *sent = rk_kept_call_argument(call, "sendbuf");
    if (sent && sent->value == rk_mpi_constants(view->log.interface)->in_place &&
        rk_text_matches(argument->name, "sendcount* sendtype*")) {
        return true;
    }
    return root &&
           rk_text_matches(argument->name, strstr(call->call, "catter") ? "send*" : "recv*") &&
           (root->value != rank ||
            g_strcmp0(rk_kept_call_communicator(view, call).name, "MPI_COMM_WORLD") != 0);
}
