/* ledger_reader.h: copies a running rank's ledger without stopping it or trusting it. */
#pragma once

#include "common/model/rank_ledger.h"
#include "node/runtimes/parked_threads.h"

#include <sys/types.h>

typedef struct RkLedgerReader RkLedgerReader;

typedef enum {
    RK_COPY_IF_STILL, /* Whole only if the rank has made no progress since the last copy. */
    RK_COPY_WHOLE, /* Whole unless the rank keeps changing it; with its signal handlers and all its
                      history. */
} RkCopyDepth;

/**
 * Maps the ledger that process @pid shared as @fd, which the caller keeps. It stays readable after
 * the process has ended. Fails with RK_ERROR_FORMAT if @fd is not a ledger of this version.
 */
RkLedgerReader *rk_ledger_reader_new(int fd, pid_t pid, GError **error);
void rk_ledger_reader_free(RkLedgerReader *reader);

/** Returns @reader's own descriptor of the ledger. */
int rk_ledger_reader_fd(const RkLedgerReader *reader);

/** Returns the call paths in the ledger, which may hold anything. */
const RkLedgerSites *rk_ledger_reader_sites(const RkLedgerReader *reader);

/** Makes the rank fail however it exits from now on, even from a handler for SIGTERM. */
void rk_ledger_reader_forbid_success(const RkLedgerReader *reader);

/** Tests whether MPI created the thread @tid, an id within the rank's PID namespace, for itself. */
bool rk_ledger_reader_is_mpi_thread(const RkLedgerReader *reader, pid_t tid);

/** Returns what the copies since the rank's last progress have seen its threads wait for. */
const RkFutexHistory *rk_ledger_reader_futex_history(const RkLedgerReader *reader);

/**
 * Returns a valid copy, with what the kernel says of the process; never NULL. One that is not whole
 * is cheap. A ledger that makes no sense gives one with RK_GAP_DAMAGED.
 */
RkRankLedger *rk_ledger_reader_copy(RkLedgerReader *reader, RkCopyDepth depth);

/** Fills in what the kernel says of the process @pid, unless @copy says that it is gone. */
void rk_rank_ledger_add_process_facts(RkRankLedger *copy, pid_t pid);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLedgerReader, rk_ledger_reader_free)
