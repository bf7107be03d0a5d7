/* operand.h: a value in a Python expression that Rankle evaluates itself, from a process's memory.
 *
 * A function that fails notes why in the RkHeapReading, and returns an operand of
 * RK_OPERAND_FAILED. One that is given such an operand fails too, and the first reason stays. */
#pragma once

#include "common/protocol/python_obstacle.h"
#include "node/runtimes/python_heap.h"

typedef enum {
    RK_OPERAND_FAILED,
    RK_OPERAND_NONE,
    RK_OPERAND_BOOL,
    RK_OPERAND_INT,
    RK_OPERAND_FLOAT,
    RK_OPERAND_STRING,
    RK_OPERAND_TUPLE, /* These two are made by the expression. Those in memory are objects. */
    RK_OPERAND_LIST,
    RK_OPERAND_SLICE, /* Its items are the start, the stop and the step. */
    RK_OPERAND_ARRAY, /* Of NumPy, or a tensor. */
    RK_OPERAND_WORDS, /* It can only be shown, as an array's device can. */
    RK_OPERAND_OBJECT,
} RkOperandKind;

typedef struct RkOperand {
    RkOperandKind kind;
    uint64_t object; /* Its address; 0 for what the expression has computed. */
    int64_t integer; /* Also of a bool. */
    double real;
    size_t count; /* Of the characters or items. */
    const gunichar *characters;
    const struct RkOperand *items;
    const struct RkPythonArray *array; /* Also of a number that is an array without axes. */
    const char *words;                 /* How it is shown, or NULL. */

    /* A number of NumPy's or PyTorch's follows that library's rules. */
    bool is_element;
    bool is_narrow; /* It does not compute as an int or a float does, and float32 is such. */
} RkOperand;

/** One request's work on a heap. */
typedef struct {
    RkHeap *heap;
    GPtrArray *blocks; /* What the operands point to. */

    /* At most one of these two says why it has failed. */
    char *error; /* What Python would raise, as "KeyError: 3". */
    RkPythonNeed need;
    char *subject; /* Of the need, or NULL. */
} RkHeapReading;

RkHeapReading rk_reading_begin(RkHeap *heap);
void rk_reading_clear(RkHeapReading *reading);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkHeapReading, rk_reading_clear)

bool rk_reading_has_failed(const RkHeapReading *reading);
void rk_reading_forget_failure(RkHeapReading *reading);

/** Takes @block, and returns it. It is freed with @reading. */
void *rk_reading_keep(RkHeapReading *reading, void *block);

/** Fails with the exception that Python would raise. */
RkOperand rk_reading_raise(RkHeapReading *reading, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Fails because only the interpreter could tell. @subject may be NULL. */
RkOperand rk_reading_need(RkHeapReading *reading, RkPythonNeed need, const char *subject);

/** Fails because the method or property @name of @owner would have to run. */
RkOperand rk_reading_need_code(RkHeapReading *reading, RkOperand owner, const char *name);

RkOperand rk_operand_from_utf8(RkHeapReading *reading, const char *text);

static inline RkOperand rk_operand_from_int(int64_t value)
{
    return (RkOperand){RK_OPERAND_INT, .integer = value};
}

static inline RkOperand rk_operand_from_bool(bool value)
{
    return (RkOperand){RK_OPERAND_BOOL, .integer = value};
}

static inline bool rk_operand_is_integer(RkOperand operand)
{
    return operand.kind == RK_OPERAND_INT || operand.kind == RK_OPERAND_BOOL;
}

static inline bool rk_operand_is_number(RkOperand operand)
{
    return rk_operand_is_integer(operand) || operand.kind == RK_OPERAND_FLOAT;
}

/** Returns the name of @operand's type, without its module. @reading owns it. */
const char *rk_operand_type_name(RkHeapReading *reading, RkOperand operand);
