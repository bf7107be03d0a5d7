/* value_query.h: a series of questions to gdb about one value, such as where its parts are.
 *
 * After the first failure every question has an empty answer, so callers check only at the end. */
#pragma once

#include "node/gdb/inferior_commands.h"
#include "node/gdb/types.h"

/** In an expression, this stands for the query's @element, so that it serves for any element. */
#define RK_ELEMENT "\x01"

typedef struct {
    RkInferior *inferior;
    RkShape *shape;      /* The result so far. */
    GStringChunk *texts; /* Owns every string that the functions here return. */
    const char *element;
    RkOmission *failure;   /* The first, which the query owns. */
    bool is_optimized_out; /* gdb has answered a question with "optimized out". */

    int thread, level;  /* The frame that is asked about. With the thread 0, the selected one. */
    bool forbids_calls; /* Of the program's functions. */
} RkValueQuery;

const char *rk_query_printf(const RkValueQuery *query, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Returns @expression with the query's element in place of RK_ELEMENT. */
const char *rk_query_expand(const RkValueQuery *query, const char *expression);

/** Makes the query fail with a copy of @cause, unless it has failed already. */
void rk_query_fail(RkValueQuery *query, RkOmission cause);

/** Returns an omission of the whole value that borrows @subject, which may be NULL. */
static inline RkOmission rk_omission(RkOmissionReason reason, const char *subject)
{
    return (RkOmission){reason, (char *)subject};
}

/** Returns what gdb prints for "@command @expression". If gdb refuses, the query fails. */
const char *rk_query_ask(RkValueQuery *query, const char *command, const char *expression);

/** The same, but a refusal gives NULL. */
const char *rk_query_try(RkValueQuery *query, const char *command, const char *expression);

int64_t rk_query_integer(RkValueQuery *query, const char *expression, bool is_signed);

/** Returns 0 for what is not in memory. */
uint64_t rk_query_address(RkValueQuery *query, const char *expression);
uint32_t rk_query_size(RkValueQuery *query, const char *expression);
RkType rk_query_type(RkValueQuery *query, const char *expression);

/** Returns the member of @object that libstdc++ calls @gnu and libc++ calls @llvm. */
const char *rk_query_std_member(RkValueQuery *query, const char *object, const char *gnu,
                                const char *llvm);

/** Returns the subscripts, such as "[3]" or "(1,2)", of an array's element at the offset @index. */
const char *rk_query_subscripts(const RkValueQuery *query, const RkAxis *axes, size_t n_axes,
                                int64_t index);

/** Returns that element of @array. In C it is of the first axis alone. */
const char *rk_query_element(const RkValueQuery *query, const char *array, const RkType *type,
                             int64_t index);
