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
    const char *interpreter;   /* That of CPython's, or NULL. */
    bool is_program_explained; /* A note already says why it has no lines. */
} RkStackBuilder;

/** Sets the frames and the note of @stack. @python is NULL if @thread runs none. */
void rk_stack_builder_unwind(RkStackBuilder *builder, const RkThread *thread,
                             const RkPythonThread *python, RkStack *stack);

/** Adds @text, unless it is NULL, to the notes on the rank. */
void rk_stack_builder_note(const RkStackBuilder *builder, const char *text);

/**
 * Sets the source of @frame if it is in the user's Python code. @pid, which is 0 for a core, runs
 * it. Returns false if the file has changed since that started.
 */
bool rk_quote_script(RkSourceCache *sources, RkFrame *frame, pid_t pid);
