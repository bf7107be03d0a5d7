/* call.h: one call of the C library, recorded or replayed.
 *
 * Its record is an RkCallRecord, the text that identifies the call, such as a path, and the data
 * that the call gave. A wrapper reads the same in both modes:
 *
 *     RK_CALL(call, read, NULL, count);
 *     ssize_t result = call.is_replayed ? call.result : RK_REAL(read)(fd, buffer, count);
 *     rk_call_exchange(&call, result, buffer, result > 0 ? result : 0);
 */
#pragma once

#include "rank/replay/replay.h"
#include "rank/replay/system/call_names.h"
#include "rank/replay/system/real.h"

#pragma GCC visibility push(hidden)

typedef struct {
    int64_t result;
    int64_t number;     /* An argument that must be the same in a replay. */
    int32_t error;      /* errno afterwards. */
    uint32_t text_size; /* With the zero byte, and padded to a multiple of 8. */
} RkCallRecord;

typedef struct {
    RkSystemCall id;
    const char *name, *text;
    int64_t number;
    bool is_recorded, is_replayed;
    /* It is the program's own call in a replay, but is not in the log, as in another thread. */
    bool is_unlogged;
    /* If it is replayed: */
    const RkLogRecord *record;
    int64_t result;
    int error;
    const void *data;
    size_t size;
} RkCall;

/**
 * Enters the guard, and in a replay takes the record, and stops if @text or @number differ. If
 * @is_optional, a call that is not next in the log is unlogged instead. @caller may be NULL.
 */
RkCall rk_call_begin(RkCall call, const void *caller, bool is_optional);

/** Leaves the guard, and gives errno its recorded value. */
void rk_call_end(RkCall *call);

#define RK_CALLER __builtin_return_address(0)

/** Declares @variable as a call that ends with its scope. Messages give it the wrapper's name. */
#define RK_CALL(variable, id, text, number)                                                        \
    __attribute__((cleanup(rk_call_end))) RkCall variable = rk_call_begin(                         \
        (RkCall){RK_CALL_##id, __func__, (text), (int64_t)(number)}, RK_CALLER, false)

/** The same in a function that several wrappers share. Messages give it the name @id. */
#define RK_CALL_NAMED(variable, id, text, number, caller, is_optional)                             \
    __attribute__((cleanup(rk_call_end))) RkCall variable = rk_call_begin(                         \
        (RkCall){RK_CALL_##id, #id, (text), (int64_t)(number)}, (caller), (is_optional))

/** Logs @result, errno and @data, if the call is recorded. */
void rk_call_log(const RkCall *call, int64_t result, const void *data, size_t size);

/** The same in two steps. The first returns room for the data, or NULL if they are not wanted. */
void *rk_call_reserve(const RkCall *call, size_t size);
void rk_call_commit(const RkCall *call, int64_t result, size_t size);

/** Logs as rk_call_log() does. In a replay, copies the data out instead; they must have @size. */
void rk_call_exchange(const RkCall *call, int64_t result, void *data, size_t size);

/** Stops a replay at a damaged log, unless what that says of @call @makes_sense. */
void rk_call_require(const RkCall *call, bool makes_sense);

/** Returns how many bytes of a buffer of @capacity a call has filled that returned their count. */
static inline size_t rk_count_filled(int64_t result, size_t capacity)
{
    return result < 0 ? 0 : (uint64_t)result < capacity ? (size_t)result : capacity;
}

/** The same for a call that never returns more than @capacity. */
static inline size_t rk_call_count_filled(const RkCall *call, int64_t result, size_t capacity)
{
    rk_call_require(call, result < 0 || (uint64_t)result <= capacity);
    return rk_count_filled(result, capacity);
}

static inline size_t rk_size_if_done(int64_t result, size_t size)
{
    return result < 0 ? 0 : size;
}

/** Returns the data of a replayed call as a text; NULL if there are none. */
const char *rk_call_data_as_text(const RkCall *call);

/** Returns @text, or NULL if the kernel would refuse that pointer. A wrapper must not fault on it.
 */
const char *rk_text_if_readable(const char *text);

/** Names @limit when recording, and stops a replay. For calls that cannot be replayed. */
void rk_call_refuse(const char *name, RkLimitKind limit, const void *caller);

/** Has all calls count from now on. Before that only clocks and random numbers do, and only as far
 * as they match, since another host has other libraries with other constructors. */
void rk_call_note_main(void);
bool rk_call_is_in_main(void);

// NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters cannot be parenthesised again.
/**
 * Defines the wrapper of a function that returns a number, and if that is not negative fills @size
 * bytes at @data. Those two may use `result` and `call`.
 */
#define RK_LOGGED(Type, name, id, parameters, arguments, text, number, data, size)                 \
    RK_EXPORTED Type name parameters;                                                              \
    Type name parameters                                                                           \
    {                                                                                              \
        RK_CALL(call, id, text, number);                                                           \
        Type result = call.is_replayed ? (Type)call.result : RK_REAL(name) arguments;              \
        rk_call_exchange(&call, (int64_t)result, (data),                                           \
                         rk_size_if_done((int64_t)result, (size)));                                \
        return result;                                                                             \
    }

/** Defines the wrapper of a function that is named when recording, and at which a replay stops. */
#define RK_UNCOVERED(Type, name, parameters, arguments)                                            \
    RK_EXPORTED Type name parameters;                                                              \
    Type name parameters                                                                           \
    {                                                                                              \
        rk_call_refuse(#name, RK_LIMIT_CALL, RK_CALLER);                                           \
        return RK_REAL(name) arguments;                                                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

/** Exports the function @target under the @name too. */
#define RK_ALIAS(name, target)                                                                     \
    __asm__(".globl " #name "\n.type " #name ", %function\n.set " #name ", " #target)

/** Returns @pointer, of which the compiler then assumes nothing. The C library's headers promise it
 * that many an argument is not NULL, and programs pass NULL all the same. */
static inline void *rk_maybe_null(const void *pointer)
{
    __asm__("" : "+r"(pointer));
    return (void *)pointer;
}

#pragma GCC visibility pop
