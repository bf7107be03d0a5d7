/* stack_builder.h: makes the frames of one process's threads: native and Python, with their lines.
 */
#pragma once

#include "common/model/labels.h"
#include "common/model/stack.h"
#include "node/runtimes/glue.h"
#include "node/runtimes/python_threads.h"
#include "node/symbols/source_text.h"

typedef struct {
    RkModuleCache *modules;
    RkSourceCache *sources;
    RkGlue *glue;
    const RkSnapshot *snapshot;
    RkLabels *notes;
    uint32_t rank;
    bool complete;             /* Also find the lines of runtime frames. */
    const char *program;       /* The name of the executable's module. */
    const char *interpreter;   /* The name of CPython's module, or NULL. */
    bool is_program_explained; /* A note already says why the program has no lines. */
} RkStackBuilder;

/** Sets the frames and the note of @stack. @python is NULL if @thread runs none. */
void rk_stack_builder_unwind(RkStackBuilder *builder, const RkThread *thread,
                             const RkPythonThread *python, RkStack *stack);

/** The callers of an MPI call, as the rank has recorded them. Both lists run outermost first. */
typedef struct {
    const uint64_t *addresses; /* Return addresses. */
    size_t n_addresses;
    const GArray *python; /* RkFrame */
    bool is_unwinding;    /* A C++ exception was in flight. */
} RkCallPath;

/** Sets the frames of @stack to those of @path. */
void rk_stack_builder_describe_path(RkStackBuilder *builder, const RkCallPath *path,
                                    RkStack *stack);

/** Adds @text, unless it is NULL, to the notes on the rank. */
void rk_stack_builder_note(const RkStackBuilder *builder, const char *text);
