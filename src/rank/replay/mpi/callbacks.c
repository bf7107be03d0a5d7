#include "rank/replay/mpi/callbacks.h"

#include "rank/replay/log_reader.h"
#include "rank/replay/mpi/handles.h"
#include "rank/replay/mpi/regions.h"
#include "rank/replay/mpi/stream.h"

enum {
    MAX_PARAMETERS = 8,
    N_STUBS = 256,
    MAX_OPERAND_BYTES = 1 << 30,
};

/*
 * A callback's parameters, a letter each. A capital is a pointer to what its small letter is.
 *   i  int     l  64-bit integer     h  handle     f  file     v  a value that MPI has kept
 *   b  an operator's vector, with its length and datatype as the third and fourth parameter
 *   p  another callback, which this one calls      S  a status
 *   W  a value that the callback gives MPI, if the int after it is then true
 */
typedef struct {
    const char *name, *in_c, *in_fortran, *with_narrow_values;
} Kind;

static const Kind kinds[] = {
    {"operator", "bbIH", "bbII"},
    {"operator_c", "bbLH"},
    {"operator_x", "bblhv"},
    {"error", "HI", "II"},
    {"error_x", "hiv"},
    {"file_error", "FI", "II"},
    {"file_error_x", "fiv"},
    {"copy", "hivvWI", "IIVVWII", "IIIIIII"},
    {"delete", "hivv", "IIVVI", "IIIII"},
    {"copy_proxy", "phivivWI"},
    {"delete_proxy", "phiivv"},
    {"query", "vS", "VSI"},
    {"free", "v", "VI"},
    {"cancel", "vi", "VII"},
};

typedef RkWord Function(RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord);

typedef struct {
    RkWord function;
    const char *parameters;
    bool is_fortran, handles_error;
} Callback;

/** One call of a callback. A replay keeps here what the arguments point to. */
typedef struct {
    const Callback *callback;
    RkWord args[MAX_PARAMETERS];
    RkStatus pointees[MAX_PARAMETERS];
    void *vectors[2];
} Invocation;

static Callback callbacks[N_STUBS];
static size_t n_callbacks;
static uint64_t n_logged;
static bool has_handled_error;
static _Thread_local const RkMpiFunction *caller;
static Function *const stubs[N_STUBS];

static size_t size_of(char letter)
{
    switch (letter | ' ') {
    case 'i':
        return sizeof(int);
    case 's':
        return rk_mpi.abi.status_bytes;
    case 'h':
    case 'f':
        return rk_handle_size((char)(letter | ' '));
    default:
        return sizeof(RkWord);
    }
}

static RkWord read_argument(const Invocation *invocation, int index)
{
    char letter = invocation->callback->parameters[index];
    RkWord value = 0;
    const RkWord *argument = &invocation->args[index];
    memcpy(&value, letter & ' ' ? argument : (const RkWord *)*argument, size_of(letter));
    return value;
}

// Returns the place of the stub at @address in the table, or N_STUBS.
static size_t find_stub(RkWord address)
{
    size_t index = 0;
    while (index < N_STUBS && (RkWord)stubs[index] != address) {
        index++;
    }
    return index;
}

static RkWord exchange_value(const Invocation *invocation, char letter, RkWord value)
{
    switch (letter | ' ') {
    case 'h':
    case 'f':
        return rk_handle_exchange(value);
    case 'v':
        return rk_value_take(value, !invocation->callback->is_fortran &&
                                        *invocation->callback->parameters != 'p');
    case 'p': {
        size_t index = rk_stream_count(find_stub(value), N_STUBS);
        rk_stream_require(index < n_callbacks || index == N_STUBS);
        return index < N_STUBS ? callbacks[index].function : rk_is_replaying() ? 0 : value;
    }
    default:
        return rk_stream_number((int64_t)value);
    }
}

static void exchange_argument(Invocation *invocation, int index)
{
    char letter = invocation->callback->parameters[index];
    RkWord *argument = &invocation->args[index];
    if (rk_is_replaying()) {
        *argument = (RkWord)&invocation->pointees[index];
    }
    if (letter == 'S') {
        rk_stream_bytes((void *)*argument, size_of(letter));
    } else if (letter != 'b' && letter != 'W') {
        RkWord value = exchange_value(invocation, letter, read_argument(invocation, index));
        if (letter == 'p' || (rk_is_replaying() && letter & ' ')) {
            *argument = value;
        } else if (rk_is_replaying()) {
            invocation->pointees[index].words[0] = value;
        }
    }
}

static void exchange_vectors(Invocation *invocation)
{
    RkWord type = read_argument(invocation, 3);
    RkLayout *layout = rk_layout_find(
        invocation->callback->is_fortran ? rk_handle_from_fortran('t', (int32_t)type) : type);
    int64_t count = (int64_t)read_argument(invocation, 2), low = 0, high = 0;
    bool is_too_large = layout && count > 0 && !rk_layout_fits(layout, count);
    if (layout && count > 0 && !is_too_large) {
        rk_layout_find_span(layout, count, &low, &high);
        // An operator may copy whole structs, with the padding at their end.
        high += layout->extent > 0 ? layout->extent : 0;
    }
    if (!layout || is_too_large || high - low > MAX_OPERAND_BYTES) {
        rk_stream_give_up(RK_LIMIT_BUFFER);
        return;
    }
    for (int i = 0; i < 2; i++) {
        if (rk_is_replaying()) {
            invocation->vectors[i] = rk_stream_allocate(high - low + _Alignof(max_align_t), 1);
            invocation->args[i] =
                (RkWord)invocation->vectors[i] - (low & -(int64_t) _Alignof(max_align_t));
        }
        RkRegions regions = {0};
        rk_regions_add(&regions, (RkRegion){invocation->args[i], count, layout});
        rk_regions_exchange(&regions, INT64_MAX);
        rk_regions_clear(&regions);
    }
}

static RkWord call(const Invocation *invocation)
{
    const RkWord *args = invocation->args;
    return ((Function *)invocation->callback->function)(args[0], args[1], args[2], args[3], args[4],
                                                        args[5], args[6], args[7]);
}

// The program's code may leave by an exception, so nothing may be left half done while it runs.
static RkWord call_as_program(const Invocation *invocation)
{
    const RkMpiFunction *outer = caller;
    caller = NULL;
    unsigned depth = rk_replay_suspend_guard();
    RkWord result = call(invocation);
    rk_replay_resume_guard(depth);
    caller = outer;
    return result;
}

static RkWord run_logged(const RkMpiFunction *function, size_t index, Invocation *invocation)
{
    n_logged++;
    rk_stream_begin(RK_RECORD_CALLBACK, function->name, function->id);
    invocation->callback = &callbacks[rk_stream_count(index, n_callbacks - 1)];
    const char *parameters = invocation->callback->parameters;
    for (int i = 0; parameters[i]; i++) {
        exchange_argument(invocation, i);
    }
    if (*parameters == 'b') {
        exchange_vectors(invocation);
    }
    rk_stream_end();
    RkWord result = call_as_program(invocation);
    has_handled_error |= invocation->callback->handles_error;

    const char *given = strchr(parameters, 'W');
    if (given) {
        int at = (int)(given - parameters);
        bool is_copied = read_argument(invocation, at + 1);
        rk_stream_begin(RK_RECORD_RETURN, function->name, function->id);
        rk_stream_check("flag", is_copied);
        rk_value_give(is_copied ? read_argument(invocation, at) : 0);
        rk_stream_end();
    }
    return result;
}

static RkWord enter_stub(size_t index, Invocation *invocation)
{
    invocation->callback = &callbacks[index];
    if (caller && !rk_stream_has_given_up()) {
        return run_logged(caller, index, invocation);
    }
    // One of MPI's own threads may apply an operator, whose result is in the log all the same.
    return caller ? call_as_program(invocation) : call(invocation);
}

// MPI passes no data of ours to most callbacks, so each needs a function of its own.
#define STUB(n)                                                                                    \
    static RkWord stub_##n(RkWord a, RkWord b, RkWord c, RkWord d, RkWord e, RkWord f, RkWord g,   \
                           RkWord h)                                                               \
    {                                                                                              \
        return run_stub(a, b, c, d, e, f, g, h, n);                                                \
    }
#define STUB_ADDRESS(n) stub_##n,
#define EACH_OF_4(X, p) X(p##0) X(p##1) X(p##2) X(p##3)
#define EACH_OF_8(X, p) EACH_OF_4(X, p) X(p##4) X(p##5) X(p##6) X(p##7)
#define EACH_OF_32(X, p) EACH_OF_8(X, p##0) EACH_OF_8(X, p##1) EACH_OF_8(X, p##2) EACH_OF_8(X, p##3)
#define EACH_OF_64(X, p)                                                                           \
    EACH_OF_32(X, p) EACH_OF_8(X, p##4) EACH_OF_8(X, p##5) EACH_OF_8(X, p##6) EACH_OF_8(X, p##7)
// The numbers are octal.
#define EACH_STUB(X) EACH_OF_64(X, 00) EACH_OF_64(X, 01) EACH_OF_64(X, 02) EACH_OF_64(X, 03)

__attribute__((noinline)) static RkWord run_stub(RkWord a, RkWord b, RkWord c, RkWord d, RkWord e,
                                                 RkWord f, RkWord g, RkWord h, size_t index)
{
    return enter_stub(index, &(Invocation){.args = {a, b, c, d, e, f, g, h}});
}

EACH_STUB(STUB)
static Function *const stubs[N_STUBS] = {EACH_STUB(STUB_ADDRESS)};

static const char *find_parameters(const RkMpiFunction *function, const char *name)
{
    const Kind *kind = kinds;
    while (strncmp(kind->name, name, strlen(kind->name)) != 0 || name[strlen(kind->name)] != ':') {
        kind++;
    }
    return function->has_narrow_values ? kind->with_narrow_values
           : function->is_fortran      ? kind->in_fortran
                                       : kind->in_c;
}

RkWord rk_callback_wrap(const RkMpiFunction *function, const char *kind, RkWord callback)
{
    // The standard interface has small numbers for its predefined callbacks.
    bool is_function = !rk_mpi_is_placeholder(callback);
    rk_stream_check("callback", is_function);
    if (!is_function) {
        return callback;
    }
    Callback wanted = {callback, find_parameters(function, kind), function->is_fortran,
                       strstr(function->name, "rrhandler") && strncmp(kind, "free", 4) != 0};
    size_t index = 0;
    while (index < n_callbacks && (callbacks[index].function != wanted.function ||
                                   callbacks[index].parameters != wanted.parameters ||
                                   callbacks[index].is_fortran != wanted.is_fortran)) {
        index++;
    }
    index = rk_stream_count(index, n_callbacks);
    if (index == N_STUBS) {
        rk_stream_give_up(RK_LIMIT_CALL);
        return callback;
    }
    n_callbacks += index == n_callbacks;
    callbacks[index] = wanted;
    return (RkWord)stubs[index];
}

void rk_callbacks_expect(const RkMpiFunction *function)
{
    caller = function;
}

void rk_callbacks_replay(const RkMpiFunction *function)
{
    const RkLogRecord *next;
    while (n_callbacks && (next = rk_log_peek(function->name)) &&
           next->type == RK_RECORD_CALLBACK) {
        Invocation invocation = {0};
        run_logged(function, 0, &invocation);
        free(invocation.vectors[0]);
        free(invocation.vectors[1]);
    }
}

bool rk_callbacks_take_error(void)
{
    bool has_error = has_handled_error;
    has_handled_error = false;
    return has_error;
}

uint64_t rk_callbacks_count(void)
{
    return n_logged;
}
