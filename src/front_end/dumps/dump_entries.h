/* dump_entries.h: turns the entries of a flight recorder's dump into a rank's operations. */
#pragma once

#include "common/model/flight_record.h"
#include "front_end/dumps/datum.h"
#include "front_end/dumps/dump_sites.h"

/** The counters of one group in a dump's "pg_status". */
typedef struct {
    int64_t pg_id;
    int64_t enqueued, completed; /* Or -1. */
    const char *name;            /* Interned. Known if the group has an entry. */
    bool has_messages;           /* Likewise. */
} RkGroupStatus;

typedef struct {
    bool is_whole, lacks_names; /* As in RkFlightDump. */
    bool shares_numbers;        /* Sends and receives count among the collectives. */
    int64_t last_us;
} RkEntrySummary;

/**
 * Adds the @entries to @record and finishes it, also on failure. Adds to @statuses, an array of
 * RkGroupStatus, what the entries show. The error is a clause.
 */
bool rk_dump_entries_read(RkItems entries, RkFlightRecord *record, RkDumpSites *sites,
                          GArray *statuses, RkEntrySummary *summary, GError **error);

/** Returns the status with @pg_id, which is added if it is new; NULL if there are too many. */
RkGroupStatus *rk_group_statuses_obtain(GArray *statuses, int64_t pg_id);
