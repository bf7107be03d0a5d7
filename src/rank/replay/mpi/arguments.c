#include "rank/replay/mpi/arguments.h"

#include "rank/replay/mpi/callbacks.h"
#include "rank/replay/mpi/comms.h"
#include "rank/replay/mpi/stream.h"

#include <sys/param.h>

enum {
    // More than any MPI_MAX_* constant.
    MAX_STRING_BYTES = 1 << 14,
};

static RkWord widen(const RkReplayCall *call, char kind, RkWord word)
{
    return rk_call_load(call, kind, (RkWord)&word, 0);
}

void rk_arguments_read(RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    for (int i = 1; i <= function->base.n_parameters; i++) {
        char kind = function->base.parameters[i].kind;
        RkWord word = call->passed[i];
        if (!function->roles[i].is_by_value) {
            call->args[i] = word;
        } else if (!function->is_fortran) {
            call->args[i] = widen(call, kind, word);
        } else {
            call->args[i] = rk_mpi_is_readable(word, 1) ? rk_call_load(call, kind, word, 0) : 0;
        }
    }
}

static size_t find_length(const RkReplayCall *call, const RkRole *role)
{
    const RkMpiFunction *function = call->function;
    int64_t length = 1;
    if (role->length == RK_LENGTH_OF_DIMENSIONS) {
        const RkCommShape *comm = rk_comm_find(rk_call_handle_at(call, function->comm));
        int room = rk_call_find(call, "maxdims");
        length = comm ? MIN(comm->n_dimensions, room ? (int)call->args[room] : INT32_MAX) : 0;
    } else if (role->length && function->roles[role->length].is_by_value) {
        length = (int64_t)call->args[role->length] * role->factor;
    } else if (role->length) {
        bool is_set = rk_mpi_is_readable(call->args[role->length], sizeof(int));
        length = is_set ? rk_call_element(call, role->length, 0) : 0;
        // The number of completed requests means nothing after some errors.
        length = length <= (int64_t)call->n_requests ? length : 0;
    }
    return MAX(length, 0);
}

// Returns how many elements the pointer at @position has, or 0 if they cannot be used.
static size_t count_elements(const RkReplayCall *call, int position)
{
    const RkRole *role = &call->function->roles[position];
    size_t length = find_length(call, role);
    RkWord address = call->args[position];
    return !rk_mpi_is_placeholder(address) &&
                   rk_mpi_is_readable(address, length * rk_call_element_size(call, role->element))
               ? length
               : 0;
}

// Fortran passes the lengths of all strings after the error code.
static size_t find_fortran_length(const RkReplayCall *call, int position)
{
    int hidden = call->function->base.n_parameters + 2;
    for (int i = 1; i < position; i++) {
        hidden += call->function->roles[i].element == 's';
    }
    return MAX((int)call->passed[hidden], 0);
}

static void check_string(const RkReplayCall *call, int position)
{
    const char *text = (const char *)call->args[position];
    size_t length = 0;
    if (rk_mpi_is_readable(call->args[position], 1)) {
        length = call->function->is_fortran ? find_fortran_length(call, position) : strlen(text);
    }
    rk_stream_check_text(rk_call_name_at(call, position), length ? text : "", length);
}

static int64_t to_number(const RkReplayCall *call, char kind, int64_t value)
{
    if (rk_is_handle_kind(kind)) {
        return call->function->is_fortran ? value : rk_handle_to_number(value);
    }
    // A displacement in a dynamic window is an address.
    return rk_looks_like_address(value) ? INT64_C(1) << 46 : value;
}

static uint64_t hash_elements(const RkReplayCall *call, int position, size_t n)
{
    char kind = call->function->roles[position].element;
    uint64_t hash = n;
    for (size_t i = 0; i < n; i++) {
        hash = rk_log_mix(hash, to_number(call, kind, rk_call_element(call, position, i)));
    }
    return hash;
}

static bool is_read(const RkRole *role)
{
    return role->direction == '<' || role->direction == '=';
}

uint64_t rk_arguments_hash(const RkReplayCall *call)
{
    uint64_t hash = 0;
    for (int i = 1; i <= call->function->base.n_parameters; i++) {
        const RkRole *role = &call->function->roles[i];
        if (is_read(role)) {
            hash = rk_log_mix(hash, role->is_by_value
                                        ? (uint64_t)to_number(call, role->element, call->args[i])
                                        : hash_elements(call, i, count_elements(call, i)));
        }
    }
    return hash;
}

void rk_arguments_check_handle(const RkReplayCall *call, int position, RkWord handle)
{
    if (call->function->is_fortran) {
        rk_stream_check(rk_call_name_at(call, position), (int32_t)handle);
    } else {
        rk_handle_check(rk_call_name_at(call, position), handle);
    }
}

static void check_one(const RkReplayCall *call, int position, int64_t value)
{
    char kind = call->function->roles[position].element;
    if (rk_is_handle_kind(kind)) {
        rk_arguments_check_handle(call, position, value);
    } else {
        rk_stream_check(rk_call_name_at(call, position), to_number(call, kind, value));
    }
}

// Fortran passes an attribute by reference, and a window's memory as it is.
static RkWord read_value(const RkReplayCall *call, int position)
{
    RkWord word = call->args[position];
    bool is_reference =
        call->function->is_fortran && strcmp(rk_call_name_at(call, position), "base") != 0;
    return is_reference ? (RkWord)rk_call_load(call, 'v', word, 0) : word;
}

void rk_arguments_check(RkReplayCall *call)
{
    for (int i = 1; i <= call->function->base.n_parameters; i++) {
        const RkRole *role = &call->function->roles[i];
        if (role->callback) {
            call->passed[i] = rk_callback_wrap(call->function, role->callback, call->passed[i]);
        } else if (!is_read(role)) {
            continue;
        } else if (role->is_by_value) {
            check_one(call, i, (int64_t)call->args[i]);
        } else if (role->element == 'v') {
            rk_value_give(read_value(call, i));
        } else if (role->element == 's') {
            check_string(call, i);
        } else if (!role->length) {
            call->before[i] = count_elements(call, i) ? rk_call_element(call, i, 0) : 0;
            check_one(call, i, call->before[i]);
        } else {
            size_t n = count_elements(call, i);
            rk_stream_check_hash(rk_call_name_at(call, i), hash_elements(call, i, n),
                                 (int64_t)(n * rk_call_element_size(call, role->element)));
        }
    }
}

static void store(const RkReplayCall *call, int position, size_t index, RkWord value)
{
    size_t size = rk_call_element_size(call, call->function->roles[position].element);
    if (rk_is_replaying()) {
        memcpy((char *)call->args[position] + index * size, &value, size);
    }
}

void rk_arguments_exchange_handle(const RkReplayCall *call, int position, size_t index)
{
    RkWord handle = rk_is_replaying() ? 0 : rk_call_element(call, position, index);
    store(call, position, index,
          call->function->is_fortran ? (RkWord)rk_stream_number((int64_t)handle)
                                     : rk_handle_exchange(handle));
}

static void exchange_handles(const RkReplayCall *call, int position, size_t n)
{
    const RkRole *role = &call->function->roles[position];
    for (size_t i = 0; i < n; i++) {
        rk_arguments_exchange_handle(call, position, i);
        if (call->function->is_fortran && role->direction == '>') {
            rk_handle_set_fortran(role->element, (int32_t)rk_call_element(call, position, i), 0);
        }
    }
}

static size_t find_string_room(const RkReplayCall *call, int position)
{
    int length = call->function->roles[position].length;
    int without_zero = rk_call_find(call, "valuelen");
    return call->function->is_fortran ? find_fortran_length(call, position)
           : length                   ? (size_t)MAX(call->before[length], 0)
           : without_zero             ? (size_t)MAX((int)call->args[without_zero], 0) + 1
                                      : MAX_STRING_BYTES;
}

static void exchange_string(const RkReplayCall *call, int position)
{
    char *text = (char *)call->args[position];
    size_t room = find_string_room(call, position);
    if (call->function->is_fortran || !room) {
        rk_stream_bytes(text, rk_stream_count(room, room));
        return;
    }
    size_t size = rk_stream_count(rk_is_replaying() ? 0 : strnlen(text, room - 1) + 1, room);
    rk_stream_require(size > 0);
    // The buffer may well be smaller than the room, so nothing is written after the text's end.
    for (size_t i = 0; i < size; i++) {
        rk_stream_bytes(&text[i], 1);
        rk_stream_require(i + 1 < size ? text[i] : !text[i] || size == room);
    }
}

static void exchange_result(RkReplayCall *call, int position)
{
    const RkRole *role = &call->function->roles[position];
    bool is_set = call->has_succeeded && !rk_call_is_flag_false(call);
    if (role->element == 's') {
        if (is_set) {
            exchange_string(call, position);
        }
        return;
    }
    size_t n = count_elements(call, position);
    rk_stream_check(rk_call_name_at(call, position), (int64_t)n);
    if (role->element == 'v' || role->element == 'V') {
        if (is_set && n) {
            bool may_point = role->element == 'v' && !call->function->is_fortran;
            store(call, position, 0, rk_value_take(rk_call_element(call, position, 0), may_point));
        }
    } else if (rk_is_handle_kind(role->element)) {
        exchange_handles(call, position, n);
    } else {
        rk_stream_bytes((void *)call->args[position],
                        n * rk_call_element_size(call, role->element));
    }
}

// After an error, what MPI has left alone is logged too, since there is no telling what that is.
void rk_arguments_exchange_results(RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    if (function->flag) {
        exchange_result(call, function->flag);
    }
    for (int i = 1; i <= function->base.n_parameters; i++) {
        const RkRole *role = &function->roles[i];
        bool is_completed = call->requests && role->element == 'q';
        if ((role->direction == '>' || role->direction == '=') && i != function->flag &&
            !is_completed) {
            exchange_result(call, i);
        }
    }
}
