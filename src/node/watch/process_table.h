/* process_table.h: which processes of a launch are ranks, and of which job.
 *
 * A launch may hold several jobs, one after another or at once. A program that no launcher started
 * is a job of one rank. A rank may run several programs, as under a wrapper script. */
#pragma once

#include "common/model/stack.h"
#include "node/launchers/job.h"
#include "node/launchers/job_launcher.h"
#include "node/runtimes/ledger_reader.h"
#include "node/stacks/fault_log.h"
#include "node/target/tracer.h"

typedef struct {
    char *id;               /* The same on every host that has ranks of it, and never used again. */
    RkIdentity identity;    /* Its launcher is NULL if none that we know started the job. */
    pid_t launcher_pid;     /* The parent of the ranks. */
    GPtrArray *processes;   /* RkWatched, oldest first. */
    bool has_failed;        /* A rank has failed, so no later exit is the job's first failure. */
    bool has_raised;        /* A rank has raised an uncaught Python exception. */
    bool has_remote_launch; /* It has run a launcher that reaches other hosts. */
    bool has_finished_rank; /* A process that had joined MPI has ended well. */
    bool has_spawned;       /* Its processes have started the real ranks, and only wait for them. */
    /* If a Python program has started its ranks: what all such starters of it share. Interned. */
    const char *family;
    RkJobLauncher launcher;
    int64_t since_us;
} RkWatchedJob;

typedef struct {
    RkWatchedJob *job;
    uint32_t rank;
    pid_t pid;
    pid_t root; /* The process that was launched as the rank: this one, or a wrapper around it. */
    int64_t since_us;
    bool is_traced;
    bool is_handed_off; /* A debugger has it; it is traced again afterwards. */
    bool is_preloaded;
    bool is_judged; /* It is exiting, and the cause has been classified. */
    bool has_ended;
    int64_t aborted_us;    /* When it was sent SIGABRT for a fault on its GPU, or 0. */
    pid_t term_sender;     /* Who sent the last SIGTERM that it handled, or 0. */
    uint64_t python_hook;  /* The address of its RkPythonHook, or 0. */
    GPtrArray *tracebacks; /* RkStack with no ranks: of its Python exceptions. May be NULL. */
    const char *exception; /* The one of those that ends it, or NULL. Interned. */
    bool has_raised_first; /* Of its job's ranks. */
    RkLedgerReader *ledger;
    RkFaultLog faults;
} RkWatched;

typedef struct {
    RkTracer *tracer; /* NULL where gdb does the tracing. */
    char *program;    /* The executable that is the rank, or NULL. */
    pid_t front_end;  /* The launch's parent. */
    GPtrArray *jobs;  /* RkWatchedJob that have not ended. */
    GHashTable *by_pid;
    GHashTable *key_counts; /* How many jobs have had each key. */
    uint32_t largest_size;  /* Of any job so far. */
    /* From the pid of each process that has asked to be detached, to its start time. */
    GHashTable *leavers;
} RkProcessTable;

RkProcessTable *rk_process_table_new(const char *program, pid_t front_end, bool traces);
void rk_process_table_free(RkProcessTable *table);

typedef enum {
    RK_ADMIT_IF_RANK, /* Unless it is a wrapper, or a rank's child. */
    RK_ADMIT_ALWAYS,
} RkAdmission;

/** Starts to follow @pid as a rank. Returns it, or NULL if it is none. The table owns it. */
RkWatched *rk_process_table_admit(RkProcessTable *table, pid_t pid, RkAdmission admission);

/** Tests whether @pid is more than a tool that a script runs, such as `mkdir`. */
bool rk_process_table_is_users_program(RkProcessTable *table, pid_t pid);

/** Ranks that a watched Python program has started; see launchers/family.h. */
typedef struct {
    RkWatched *starter;
    uint32_t size; /* 0 if unknown. */
} RkFamily;

/** Follows @pid as @rank of @family, from now on. @pid may be the starter, or be watched already.
 */
RkWatched *rk_process_table_add_spawned(RkProcessTable *table, const RkFamily *family, pid_t pid,
                                        uint32_t rank);

/** Adds a job with no processes yet, for @found. The table owns it. */
RkWatchedJob *rk_process_table_add_job(RkProcessTable *table, const RkJob *found, const char *id);

/** Adds @member to @job, without tracing it. */
RkWatched *rk_process_table_adopt(RkProcessTable *table, RkWatchedJob *job, const RkMember *member);

/** Admits the ranks under process @launch that did not announce themselves. */
void rk_process_table_scan(RkProcessTable *table, pid_t launch);

/** Returns the live process @pid, or NULL. */
RkWatched *rk_process_table_find(const RkProcessTable *table, pid_t pid);
RkWatchedJob *rk_process_table_find_job(const RkProcessTable *table, const char *id);

/** Stops following @process, which has ended or is to be left alone. */
void rk_process_table_dismiss(RkProcessTable *table, RkWatched *process);

/** Marks @job as failed, and with it the programs that launched it, which can only pass that on. */
void rk_process_table_mark_failed(RkProcessTable *table, RkWatchedJob *job);

/** Notes that the launcher @pid is about to reach other hosts. */
void rk_process_table_note_remote_launch(RkProcessTable *table, pid_t pid);

/** The same as rk_process_table_mark_failed(), for the job @id, whose failure was on another host.
 */
void rk_process_table_mark_failed_elsewhere(RkProcessTable *table, const char *id);

/** Frees what has ended, and gives MPI's numbers to ranks that no known launcher numbered. */
void rk_process_table_tidy(RkProcessTable *table);

/** Returns for each rank the RkWatched that stands for it: the one with MPI, else the newest. */
GPtrArray *rk_watched_job_list_ranks(const RkWatchedJob *job);

bool rk_watched_job_is_live(const RkWatchedJob *job);
bool rk_watched_job_is_parallel(const RkWatchedJob *job);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkProcessTable, rk_process_table_free)
