/* session_log.h: all that a session has printed, so that a page that opens late misses nothing. */
#pragma once

#include "faces/web/web_messages.h"

/** Each channel keeps its own last entries, so that a flood in one does not empty the others. */
typedef enum {
    RK_LOG_PROMPT, /* Commands, their answers, and the events between commands. */
    RK_LOG_OUTPUT, /* What the job prints. */
    RK_LOG_TRACE,  /* Hits of tracepoints. */
    RK_N_LOG_CHANNELS,
} RkLogChannel;

/** All zeros is an empty log. */
typedef struct {
    GQueue channels[RK_N_LOG_CHANNELS];
    int64_t last_dropped[RK_N_LOG_CHANNELS]; /* The number of the newest entry that is gone. */
    int64_t last_number;                     /* Entries are numbered across all channels. */
} RkSessionLog;

/** Describes what an entry has besides an answer's fields. In the page, `Entry` has both. */
extern const RkSchema rk_log_entry_schema;

void rk_session_log_clear(RkSessionLog *log);

/** Adds an answer to the prompt's channel. */
void rk_session_log_add(RkSessionLog *log, const RkAnswerLine *line);

/** Adds hits of a tracepoint in @app. */
void rk_session_log_add_trace(RkSessionLog *log, const RkApp *app, const RkAnswerLine *line);

/** Adds plain @text to the prompt's channel. */
void rk_session_log_add_text(RkSessionLog *log, const char *text);

/** Adds a line that @rank of @app has printed. @rank may be RK_NO_RANK. */
void rk_session_log_add_output(RkSessionLog *log, const RkApp *app, uint32_t rank,
                               const char *text);

/** Adds the command @line to the prompt's channel. */
void rk_session_log_add_command(RkSessionLog *log, const char *line);

/** Returns a list of the entries of @channel whose numbers are above @number. */
json_t *rk_session_log_since(const RkSessionLog *log, RkLogChannel channel, int64_t number);

/** A field of the type json_t *, for such a list. */
#define RK_ENTRIES_FIELD(Struct, member)                                                           \
    RK_FIELD(Struct, member, JSON, true, .typescript = "Entry[]")
