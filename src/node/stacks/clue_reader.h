/* clue_reader.h: gathers from one process the facts that can explain a failure or a hang. */
#pragma once

#include "node/runtimes/process_view.h"
#include "node/stacks/stack_reader.h"

typedef struct {
    RkProcessView view;
    RkStackReader *stack_reader;
    const RkSubject *subject;
    uint32_t rank;
    GPtrArray *clues; /* Where the RkClue go. */
} RkClueReader;

/** @modules are those of @stack_reader. All arguments must outlive @reader. */
void rk_clue_reader_init(RkClueReader *reader, RkStackReader *stack_reader, RkModuleCache *modules,
                         const RkSnapshot *snapshot, const RkSubject *subject, RkReport *report);

/** Adds the errors that MPI calls have returned to the program. */
void rk_clue_reader_add_returned(const RkClueReader *reader);

/** Adds why @thread, which has @stack, has failed; or else what is wrong with its MPI buffers. */
void rk_clue_reader_add_thread(const RkClueReader *reader, const RkThread *thread,
                               const RkStack *stack);

/** Returns the user's line of a @site that the rank has recorded, or NULL. The caller frees it. */
RkFrame *rk_clue_reader_place(const RkClueReader *reader, uint16_t site);

/**
 * Adds that @alive handles of @kind are alive. @site_counts has how many of them each recorded site
 * has made.
 */
void rk_clue_reader_add_handles(const RkClueReader *reader, RkHandleKind kind, int64_t alive,
                                GHashTable *site_counts);
