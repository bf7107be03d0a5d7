/* value_ops.h: how a back end is told to evaluate expressions and read memory.
 *
 * Every inferior is stopped, and an expression is evaluated in its selected frame. */
#pragma once

#include "common/protocol/value_messages.h"
#include "node/backend/contents.h"

/** What one rank has to say to an RkValuesRequest. */
typedef struct {
    RkInferior *inferior;
    RkValueList list; /* Empty if the expression, or a step of the path, selects nothing. */
    char *error;      /* The debugger's words, if it could not list children or variables. */
} RkValueResult;

/** An argument or a local variable. */
typedef struct {
    const char *name;
    int n_skipped;    /* Inner variables of the same name. */
    int level;        /* Of its frame, as the debugger counts; -1 for the selected one. */
    const char *file; /* Of that frame; NULL for the selected one. */
} RkFrameVariable;

struct RkValueOps {
    /** While this is set, what would call a function or write to memory fails, in all inferiors of
     * the same debugger. */
    void (*set_read_only)(RkInferior *inferior, bool is_read_only);

    /** Returns why @expression might change something even so, as a literal; or NULL. */
    const char *(*check_read_only)(RkInferior *inferior, const char *expression);

    /** Fills in each RkValueResult of @results. All ranks are asked at once. */
    void (*read_values)(GArray *results, const RkValuesRequest *request);

    /**
     * Returns all that the value of @expression holds, which has just been printed as *@text; or
     * NULL if that text tells all. It may begin with a /FORMAT. See rk_content_read() for *@text.
     */
    RkContent *(*read_content)(RkInferior *inferior, const char *expression, RkContentUse use,
                               char **text);

    /** Tests whether @text refuses a value for its size. read_content() then puts its start there.
     */
    bool (*is_too_large)(const char *text);

    /** Like read_content(), for @variable. */
    RkContent *(*read_variable_content)(RkInferior *inferior, RkFrameVariable variable,
                                        char **text);

    /**
     * The same for the @expression of a watchpoint that @thread has just set off. With NULL for
     * that, *@text is of a value that is gone, and the result can only say that some is unread.
     */
    RkContent *(*read_watched_content)(RkInferior *inferior, int thread, const char *expression,
                                       char **text);

    /** The same for the debugger's @variable, in which it keeps what @thread has just returned. */
    RkContent *(*read_returned_content)(RkInferior *inferior, int thread, const char *variable,
                                        char **text);

    /** Returns where the value of @expression lies in memory; or NULL, and sets *@refusal. */
    RkShape *(*read_shape)(RkInferior *inferior, const char *expression, RkOmission **refusal);

    /** Reads all @size bytes, or fails. @space is as RkShape has it, or NULL. */
    bool (*read_memory)(RkInferior *inferior, const char *space, uint64_t address, void *bytes,
                        size_t size);

    /**
     * Has the selected thread call the C function @name, which takes and returns nothing. Returns
     * NULL, or the debugger's reason why it could not.
     */
    char *(*call_function)(RkInferior *inferior, const char *name);
};
