/* statement.h: the statement on a source line, and the calls that are written in it. It is read
 * from the text alone, so macros count as calls and operators do not. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** Texts are interned. */
typedef struct {
    const char *name;   /* "Build" */
    const char *callee; /* "codegen->Build" */
    const char *text;   /* "codegen->Build(module, name)" */
    bool may_be_array;  /* As in Fortran. */
} RkWrittenCall;

typedef struct {
    uint32_t first_line, last_line; /* More than one where brackets stay open. */
    char *code;                     /* Without comments and literals; NULL if there is no source. */
    GArray *calls;                  /* RkWrittenCall, each after those in its arguments. */
} RkStatement;

/** Reads around @line of @source, the text of @file or NULL. Calls in a lambda count only if the
 * line runs @in_lambda. */
RkStatement rk_statement_read(const char *source, const char *file, uint32_t line, bool in_lambda);

void rk_statement_clear(RkStatement *statement);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkStatement, rk_statement_clear)
