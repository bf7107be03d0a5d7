/* variable_objects.h: values that are being read through gdb's variable objects.
 *
 * Each function takes a list of RkVarObject from any ranks, and asks about all in one batch. */
#pragma once

#include "common/protocol/value_messages.h"
#include "node/gdb/inferior_commands.h"

typedef struct {
    RkInferior *inferior;
    RkValue value;
    char *source;     /* An expression that gdb can evaluate to get it, or NULL. */
    char *handle;     /* gdb's name for its variable object, or NULL if it has none. */
    bool is_variable; /* It is an argument or a local variable. */
    bool is_root;     /* That was made by -var-create, and has to be deleted. */
    bool has_printer; /* A pretty-printer supplies its text and its children. */
    bool lacks_text;  /* The variable object gave only a placeholder, such as "{...}". */

    /* Of a child. */
    char *label;            /* gdb's word for it: a member's name, or a subscript. */
    bool is_base;           /* It is a base class. */
    char *member_prefix;    /* Of a base class: what a member's name follows, as in "x.Base::". */
    char *whole;            /* Of a section of a Fortran array: that array's expression... */
    char *outer_subscripts; /* ...the subscripts that select the section, as in ",3"... */
    size_t n_free_axes;     /* ...and the number of axes that are left. */
} RkVarObject;

/** Owns RkVarObjects. Freeing it deletes their variable objects in gdb. */
typedef struct {
    GPtrArray *objects;
    char *format; /* With which all texts are printed, such as "/x"; or "". */
} RkVarPool;

RkVarPool *rk_var_pool_new(const char *format);
void rk_var_pool_free(RkVarPool *pool);

/** Adds an object of which nothing is known yet. @source may be NULL. */
RkVarObject *rk_var_pool_add(RkVarPool *pool, RkInferior *inferior, const char *source);

bool rk_var_object_is_fortran(const RkVarObject *object);

/** Returns @expression, which selects @object or a part of it, as gdb must be given it. */
char *rk_var_object_spell(const RkVarObject *object, const char *expression);

/** Waits for @batch. If the task is cancelled, a command that keeps gdb busy is interrupted. */
void rk_var_batch_await(const RkMiBatch *batch);

/** Takes what gdb says of a variable object: the result of -var-create, or one listed child. */
void rk_var_object_take(RkVarObject *object, const json_t *description);

/** Sets the text of @object, and finds whether that is a number. */
void rk_var_object_set_text(RkVarObject *object, const char *text);

/** Makes a variable object from each one's source. Where gdb refuses, the handle stays NULL. */
void rk_var_objects_create(const GPtrArray *objects);

/**
 * Reads the texts that are lacking, and finds whether pretty-printers have any children. After
 * this, the children of these objects can no longer be listed. If the task is cancelled, texts
 * may stay NULL.
 */
void rk_var_objects_complete(const RkVarPool *pool, const GPtrArray *objects);

/** Tests whether the texts of @inferior differ from those that variable objects give. */
bool rk_var_pool_reformats(const RkVarPool *pool, const RkInferior *inferior);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkVarPool, rk_var_pool_free)
