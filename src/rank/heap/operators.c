/* operators.c: C++'s new and delete, under their mangled names.
 *
 * If the program replaces any of them, the C++ library's others call the replacement. Then all are
 * passed on, and only the calls of malloc() behind them are seen. */
#include "rank/heap/functions.h"
#include "rank/heap/next.h"
#include "rank/heap/system.h"

// The symbol, the family, which argument is the alignment, and whether it may return NULL.
#define NEW_OPERATORS(X)                                                                           \
    X(_Znwm, RK_HEAP_NEW, 0, false)                                                                \
    X(_Znam, RK_HEAP_NEW_ARRAY, 0, false)                                                          \
    X(_ZnwmRKSt9nothrow_t, RK_HEAP_NEW, 0, true)                                                   \
    X(_ZnamRKSt9nothrow_t, RK_HEAP_NEW_ARRAY, 0, true)                                             \
    X(_ZnwmSt11align_val_t, RK_HEAP_NEW, second, false)                                            \
    X(_ZnamSt11align_val_t, RK_HEAP_NEW_ARRAY, second, false)                                      \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, RK_HEAP_NEW, second, true)                               \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, RK_HEAP_NEW_ARRAY, second, true)

#define DELETE_OPERATORS_WITH(X, arguments)                                                        \
    X(_ZdlPv##arguments, RK_HEAP_NEW)                                                              \
    X(_ZdaPv##arguments, RK_HEAP_NEW_ARRAY)

#define DELETE_OPERATORS(X)                                                                        \
    DELETE_OPERATORS_WITH(X, )                                                                     \
    DELETE_OPERATORS_WITH(X, m)                                                                    \
    DELETE_OPERATORS_WITH(X, RKSt9nothrow_t)                                                       \
    DELETE_OPERATORS_WITH(X, St11align_val_t)                                                      \
    DELETE_OPERATORS_WITH(X, mSt11align_val_t)                                                     \
    DELETE_OPERATORS_WITH(X, St11align_val_tRKSt9nothrow_t)

// No operator has more than three arguments, and each is passed in a register like a word.
typedef void *NewOperator(size_t size, size_t second, size_t third);
typedef void DeleteOperator(void *block, size_t second, size_t third);

// Only the libraries that the program starts with can replace an operator for all.
static bool is_any_replaced(void)
{
#define NAME(symbol, ...) #symbol,
    static const char *const names[] = {NEW_OPERATORS(NAME) DELETE_OPERATORS(NAME)};
    static bool is_known, is_replaced;
    for (size_t i = 0; !is_known && i < RK_COUNT_OF(names); i++) {
        is_replaced |= rk_heap_is_replaced(names[i]);
    }
    if (!is_known) {
        is_known = true;
    }
    return is_replaced;
}

__attribute__((constructor)) static void look_for_replacements(void)
{
    is_any_replaced();
}

static void *find_replacement(void *_Atomic *kept, const char *name)
{
    if (is_any_replaced() && !*kept) {
        *kept = rk_heap_next_function(name);
    }
    return *kept;
}

// When memory runs out, the C++ library's operator tries again, and then calls the handler or
// throws.
#define DEFINE_NEW(symbol, family, alignment, may_fail)                                            \
    RK_EXPORT NewOperator symbol;                                                                  \
    void *symbol(size_t size, size_t second, size_t third)                                         \
    {                                                                                              \
        static void *_Atomic kept;                                                                 \
        NewOperator *next = find_replacement(&kept, #symbol);                                      \
        void *block = next ? NULL                                                                  \
                           : rk_heap_functions()->allocate(                                        \
                                 &(RkHeapRequest){size, alignment, family}, RK_CALLER);            \
        if (!block && !next && !(next = rk_heap_next_function(#symbol)) && !(may_fail)) {          \
            abort();                                                                               \
        }                                                                                          \
        return next ? next(size, second, third) : block;                                           \
    }

#define DEFINE_DELETE(symbol, family)                                                              \
    RK_EXPORT DeleteOperator symbol;                                                               \
    void symbol(void *block, size_t second, size_t third)                                          \
    {                                                                                              \
        static void *_Atomic kept;                                                                 \
        DeleteOperator *next = find_replacement(&kept, #symbol);                                   \
        if (next) {                                                                                \
            next(block, second, third);                                                            \
        } else {                                                                                   \
            rk_heap_functions()->free(block, family, RK_CALLER);                                   \
        }                                                                                          \
    }

NEW_OPERATORS(DEFINE_NEW)
DELETE_OPERATORS(DEFINE_DELETE)
