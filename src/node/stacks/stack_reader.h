/* stack_reader.h: turns snapshots into stacks with names and lines. */
#pragma once

#include "common/model/report.h"
#include "node/runtimes/glue.h"
#include "node/runtimes/ledger_reader.h"
#include "node/runtimes/python_finder.h"
#include "node/runtimes/torch_groups.h"
#include "node/stacks/child_log.h"
#include "node/stacks/fault_log.h"
#include "node/stacks/stuck_handler.h"
#include "node/symbols/module_cache.h"
#include "node/symbols/source_text.h"

typedef struct RkStackReader RkStackReader;

/** @program is as for rk_module_cache_new(). */
RkStackReader *rk_stack_reader_new(const char *program);
void rk_stack_reader_free(RkStackReader *reader);

/** Returns the modules that @reader has parsed so far. It owns them. */
RkModuleCache *rk_stack_reader_modules(const RkStackReader *reader);

RkSourceCache *rk_stack_reader_sources(const RkStackReader *reader);
RkGlue *rk_stack_reader_glue(const RkStackReader *reader);
RkPythonFinder *rk_stack_reader_python_finder(const RkStackReader *reader);
RkTorchReader *rk_stack_reader_torch(const RkStackReader *reader);

/** Returns what @reader knows of children that may die, for an agent to add to. */
RkChildLog *rk_stack_reader_child_log(const RkStackReader *reader);

/** Who a snapshot is of, and how much to find out. */
typedef struct {
    uint32_t rank;
    bool child;                   /* A process that the rank started. */
    bool complete;                /* Also find the lines of runtime frames. */
    pid_t failed_tid;             /* The thread that failed, or 0. */
    GArray *waiters;              /* Is set to the RkWaiter of each thread. */
    const RkLedgerReader *ledger; /* NULL if its MPI calls are not recorded. */
    bool locals;                  /* Give all of the user's frames their variables. */
    GArray *deaths; /* Unless NULL, is set to the RkDeath of children that it may be waiting for. */
    RkStuckHandler
        *stuck; /* Unless NULL, is set to the handler in which a thread stays, or to 0. */
    /* Finds the place of a site in @ledger, as rk_stack_reader_find_site() does. May be NULL. */
    RkFrame (*find_site)(RkStackReader *reader, pid_t pid, const RkLedgerReader *ledger,
                         uint16_t number);
} RkSubject;

/** Call before @snapshot is paused, so that what its runtimes keep outside the stacks is copied. */
void rk_stack_reader_prepare(RkStackReader *reader, RkSnapshot *snapshot, bool with_locals);

/**
 * Adds each thread's stack to @report, with notes on what could not be read; or, if the snapshot
 * has an obstacle, lists the rank as unreached.
 */
void rk_stack_reader_read(RkStackReader *reader, const RkSnapshot *snapshot,
                          const RkSubject *subject, RkReport *report);

/** Keeps the record of the process groups of @pid, which is @rank and is about to end. */
void rk_stack_reader_keep_groups(RkStackReader *reader, pid_t pid, uint32_t rank);

/** Adds a copy of a Python @traceback to @report, with its source lines. */
void rk_stack_reader_add_traceback(RkStackReader *reader, const RkStack *traceback,
                                   bool with_locals, RkReport *report);

/**
 * Tests whether a second snapshot, with @snapshot as its earlier one, could improve on the stacks
 * in @report: they went beyond what was copied, or into code loaded just before the pause.
 */
bool rk_stacks_need_second_snapshot(const RkSnapshot *snapshot, const RkReport *report);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkStackReader, rk_stack_reader_free)
