/* log.h: a checker's log while it is being read, a line at a time. */
#pragma once

#include "node/checkers/tally.h"
#include "node/doctor/binary.h"

#include <stdio.h>

enum {
    RK_LOG_LINE_BYTES = 1 << 16,
};

/** What a log says of one rank, besides its defects. Texts are interned clauses, or NULL. */
typedef struct {
    uint32_t rank;
    bool is_labelled; /* The rank is from the log's lines, and not from its name. */
    const char *note;
    const char *cut_short, *damage; /* As in RkLog. */
} RkLogPart;

typedef struct {
    FILE *file;
    uint32_t rank;
    bool is_named; /* The log's name says that this is its rank. */
    int64_t written_us;
    RkTally *tally;
    RkBinaryCache *binary_cache;
    GArray *histories; /* The report's. */
    RkLabels *notes;   /* The same. */
    /* How the launch has ended, as wait() gives it, and when. Both are 0 if that is not known. */
    int job_status;
    int64_t job_ended_us;
    bool is_of_child; /* It is not the rank's own, but that of a process which the rank has made. */

    /* What the reader finds. Texts are interned. */
    const char *tool;
    bool has_offsets;      /* Addresses are from a module's start, also if it is not relocated. */
    const char *cut_short; /* Why there may be more than the log has, as a clause; or NULL. */
    const char *unchecked; /* What the checker could not look at, as a clause; or NULL. */
    const char *damage;    /* Why it cannot be read on, as a clause; or NULL. */
    GHashTable *rules;     /* Suppressions in the checker's own form, as a set of owned texts. */
    GArray *parts;         /* RkLogPart, for a log that can have several ranks. Else empty. */

    char line[RK_LOG_LINE_BYTES];
} RkLog;

/** One kind of log. */
typedef struct {
    const char *signature; /* A regular expression that the start of such a log matches. */
    void (*read)(RkLog *log);
    bool is_in_output; /* It may be anywhere in a job's output, and so the signature too. */
} RkLogFormat;

/** The sanitizers' text, which gpu-api writes too. */
extern const RkLogFormat rk_log_sanitizer;
extern const RkLogFormat rk_log_compute_sanitizer;
extern const RkLogFormat rk_log_nan;

/** Returns the next line, as UTF-8 with its end, or NULL. A very long one comes in parts. */
char *rk_log_next_line(RkLog *log);

/**
 * Unless *@defect is NULL: counts it, frees it, and makes it NULL. Returns what rk_tally_add()
 * returns.
 */
guint rk_log_commit(RkLog *log, RkDefect **defect);

/** Adds @clause to the report's notes on the log's rank. The check stays complete. */
void rk_log_add_note(RkLog *log, const char *clause);

/** Returns NULL also if the file has been rebuilt since the log, and so would give wrong lines. */
RkBinary *rk_log_open_binary(RkLog *log, const char *path);

/** Appends @frame to @frames. If it has only its module and offset, its line is looked up. */
void rk_log_add_frame(RkLog *log, GArray *frames, RkFrame frame);

/** Returns the groups of @regex in @text, padded with empty ones; or NULL if it does not match. */
char **rk_log_match(const GRegex *regex, const char *text);
