/* crew.h: the gdbs of one host, and the ranks that they hold as inferiors.
 *
 * gdb runs in non-stop mode, so that one rank can stop while the others of its group run. Within a
 * rank all threads stop and go together, as in a plain gdb. Events only update these structures;
 * rk_crew_settle() in stops.h acts on them. */
#pragma once

#include "doctor/binary.h"
#include "gdb/inferior.h"
#include "runtimes/glue.h"
#include "runtimes/python_finder.h"
#include "symbols/source_text.h"

typedef struct RkCrew {
    char *debugger;      /* "" to choose one for each rank. */
    GHashTable *vendors; /* See vendor.h. From an interned path to whose kernels it has. */
    GPtrArray *groups, *inferiors;
    int poller; /* Is readable when a gdb has printed something. */
    /* The connection by which a run has lent the ranks, or -1; not ours to close. Each gdb keeps it
     * open too, so that the run waits until that has left the ranks, even if we are killed. */
    int loan;
    RkSourceCache *sources;
    GHashTable *wanted_libraries; /* See libraries.h. */
    GHashTable *breakpoints;      /* See breakpoints.h. */
    GHashTable *types, *elements; /* See shapes.h: what is known of the types that it has met. */
    RkShelf *shelf;
    RkGlue *glue;
    RkModuleCache *modules;
    RkPythonFinder *pythons;
    GHashTable *doors; /* See doors.h. From an RkBinary to the names of its own. */
    RkAnswers *log;    /* What tracepoints have seen, and advice, until that has been told. */
} RkCrew;

RkCrew *rk_crew_new(const char *debugger);

/** Kills all ranks, and the gdbs. */
void rk_crew_kill(RkCrew *crew);

/** Ends the gdbs, which let their ranks go on with no breakpoints in them. */
void rk_crew_free(RkCrew *crew);

/**
 * Begins to attach to @pid, or with a @core to open that. @program is the executable's path. The
 * inferior becomes stopped, or lost with the reason.
 */
RkInferior *rk_crew_add(RkCrew *crew, uint32_t rank, pid_t pid, const char *program,
                        const char *core);

/** Begins to attach to @pid, as a worker of @head. */
RkInferior *rk_crew_add_worker(RkInferior *head, pid_t pid);

/** Returns the latest inferior that was @pid, or NULL. */
RkInferior *rk_crew_find(const RkCrew *crew, pid_t pid);
bool rk_crew_has_rank(const RkCrew *crew, uint32_t rank);

/** Takes the events that have come. Waits for some until @deadline_us. */
void rk_crew_pump(RkCrew *crew, int64_t deadline_us);

/** Notices the ranks that have ended without a word from gdb. */
void rk_crew_check(RkCrew *crew);

/** Moves each inferior's news into @changes. */
void rk_crew_take_news(RkCrew *crew, RkAnswers *changes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCrew, rk_crew_free)
