/* flight_dump.h: one rank's dump of PyTorch's flight recorder, as a pickle or as JSON. */
#pragma once

#include "common/model/rank_ledger.h"

/** A group that a dump names, whether or not it has entries of it. */
typedef struct {
    const char *name;
    RkRankSet *members; /* NULL if the dump does not list them. */
    int64_t pg_id;      /* How many of its backend's groups the rank had made before; or -1. */
    /* The numbers of its last operations, be they collectives or sends and receives; or -1. */
    int64_t enqueued, completed;
    bool has_messages; /* The rank has used it for sends or receives. */
} RkDumpedGroup;

typedef struct {
    const char *path;
    RkRankLedger *record; /* Has the groups that have entries. Its size is not known yet. */
    GArray *groups;       /* RkDumpedGroup */
    uint32_t least_size;  /* The job has at least so many ranks. */
    bool is_whole;        /* It has every entry since the rank began. */
    bool is_empty;        /* It tells nothing, not even that no operation is pending. */
    bool lacks_names;     /* Its groups go by numbers on which the ranks need not agree. */
    int64_t last_us;      /* When its last entry was made, or 0. */
    int64_t written_us;   /* It was written no later than this; 0 if that is not known. */
} RkFlightDump;

/** A larger job's tables would not fit into memory. */
#define RK_MAX_DUMPED_RANKS (UINT32_C(1) << 20)

typedef struct RkDumpReader RkDumpReader;

RkDumpReader *rk_dump_reader_new(void);
void rk_dump_reader_free(RkDumpReader *reader);

/** Returns the dump of @rank; or NULL, with an error that names @path and the remedy. */
RkFlightDump *rk_dump_reader_read(RkDumpReader *reader, const char *path, uint32_t rank,
                                  GError **error);

void rk_flight_dump_free(RkFlightDump *dump);

/** Returns the group with the interned @name, or NULL. */
RkDumpedGroup *rk_flight_dump_find_group(const RkFlightDump *dump, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDumpReader, rk_dump_reader_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFlightDump, rk_flight_dump_free)
