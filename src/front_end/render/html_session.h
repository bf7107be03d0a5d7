/* html_session.h: the page on a debugging session that nobody has watched. Like the report's, it
 * needs nothing else and runs no script.
 *
 * The page is written many times. So each step of the session is made into markup once, and kept
 * as that. */
#pragma once

#include "common/model/report.h"
#include "front_end/render/excerpt.h"
#include "front_end/render/trace_table.h"

/** What the page says of one application. Markup that there is none of is NULL. */
typedef struct {
    const char *name;
    RkReportOrigin origin;
    bool is_launched;
    bool has_launch_status; /* Its launch line has ended by itself. */
    int launch_status;      /* As a shell gives it; else 0. */
    RkExcerpt *output;      /* The job's, which counts lines. */
    RkAnswers *states;      /* Of its ranks. */
    char *failure;          /* Markup: the verdict at the first failure of its last run. */
    char *last_look;        /* Markup: the stacks as the session ended. */
    char *earlier_look; /* Markup: the stacks as it last ran, unless all have been read since. */
    char *last_verdict; /* Markup: the verdict on the last look, unless the user had stopped the
                           ranks. */
} RkPageApp;

typedef struct {
    const char *date;
    GPtrArray *apps;          /* RkPageApp */
    RkExcerpt *steps;         /* Markup. Each command, reply and stop counts as one. */
    GPtrArray *traces;        /* RkTraceTable */
    uint64_t n_untabled_hits; /* Those of the tracepoints for which there was no room. */
    uint32_t n_failed_commands;

    bool has_ended;
    int signal;    /* That has ended the session, or 0. */
    char *refusal; /* Why the session could not begin, or NULL. */
} RkSessionPage;

char *rk_render_session_page(const RkSessionPage *session);

/* The steps; see html_steps.c. */

/** Appends one of the values in a table's cell. @ranks is NULL if all have it. */
void rk_html_put_value(GString *page, const RkRankSet *ranks, const char *text);

void rk_html_put_command(GString *page, const char *line, int64_t elapsed_us);

/** Hits of tracepoints are left out. @summary may be NULL; for it and @is_report see RkReply. */
void rk_html_put_answers(GString *page, const RkAnswers *answers, const char *summary,
                         bool is_report, bool names_app);

/** A variable of a frame, with its RkValue in each rank. */
typedef struct {
    const char *name;
    const RkAnswers *values;
} RkPageVariable;

/** Appends the RkPageVariables that @ranks have in @frame. */
void rk_html_put_locals(GString *page, const RkRankSet *ranks, const RkFrame *frame,
                        const GArray *variables);

/** Appends the stacks of @report after the markup @locals, folded unless @is_open. */
void rk_html_put_stop(GString *page, const char *app, const RkReport *report, const char *locals,
                      bool is_open);

/** Appends the stacks of a job that ran, as of @elapsed_us after the session began. */
void rk_html_put_earlier_stacks(GString *page, const RkReport *report, int64_t elapsed_us);

/** Appends a section on the @stops at which ranks have failed, with the markup of the @survey. */
void rk_html_put_fault(GString *page, const RkAnswers *stops, const char *survey, bool names_app);

/** Appends that a stop has no stacks: for the @error, or with NULL for lack of room. */
void rk_html_put_missing_stop(GString *page, const GError *error);

void rk_html_put_trace(GString *page, const RkTraceTable *table, bool names_app);
