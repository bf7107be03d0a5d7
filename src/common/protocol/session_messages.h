/* session_messages.h: the answers that the front end gives on behalf of ranks. No agent sends them.
 */
#pragma once

#include "common/model/schema.h"

/** Help, a usage error or a report: words that a command has made, and that no code reads. */
typedef struct {
    char *text;
} RkPlainText;

/** Why ranks have not done what a command asks. */
typedef enum {
    RK_NOTICE_IS_RUNNING, /* These four are for a command that needs stopped ranks. */
    RK_NOTICE_HAS_ENDED,
    RK_NOTICE_IS_RELEASED,
    RK_NOTICE_IS_LOST,
    RK_NOTICE_NOT_ATTACHED,
    RK_NOTICE_NOT_STARTED,      /* They did not reach their start after the launch. */
    RK_NOTICE_NOT_HALTED,       /* They still run after `halt`. */
    RK_NOTICE_STILL_RUNNING,    /* The wait for them has ended early, as when they are blocked. */
    RK_NOTICE_TIMED_OUT,        /* They still run after @timeout_us. */
    RK_NOTICE_INTERRUPTED,      /* They had not answered when the user interrupted the command. */
    RK_NOTICE_THREADS_DISAGREE, /* On the condition of an `if` or a `while`. */
} RkNoticeKind;

typedef struct {
    RkNoticeKind kind;
    int64_t timeout_us;
} RkNotice;

/** Running ranks wait in an MPI call that stopped ranks keep from returning. */
typedef struct {
    const char *call;
    RkRankSet *stopped; /* Empty if they wait for running ranks, which wait for stopped ones. */
    bool is_guess;      /* Only their stacks are known, and not whom the call waits for. */
} RkBlockedWait;

/** Running ranks are proven to wait for each other. */
typedef struct {
    char *summary; /* The verdict's. */
} RkDeadlock;

/** The ranks' node does not answer. */
typedef struct {
    const char *node;
    const char *reason; /* See RkNode. */
    bool is_final;      /* Its agent has gone, so the ranks are lost. */
} RkUnreachableNode;

/** The value of one of the expressions that `display` shows at each stop. */
typedef struct {
    uint32_t number;
    char *expression;
    char *value;
    bool is_summary; /* @value sums up the numbers of many ranks. */
} RkDisplayValue;

/** Follows values that are printed cut short, and tells how to see all of them. */
typedef struct {
    enum RkCutKind {
        RK_CUT_PRINTED,
        RK_CUT_PAST,          /* The rank has gone on since, as after a trace. */
        RK_CUT_BEYOND_LIMITS, /* `values` itself has cut it. */
    } kind;
    char *expression; /* As `values` takes it; NULL if there are several, or it is not known. */
} RkCutNotice;

extern const RkSchema rk_cut_notice_schema;

/** Where the output of a released job goes, once the session has ended. */
typedef struct {
    char *file;
    char *failure; /* If set, why the output cannot be kept at all. */
} RkOutputForwarded;

typedef enum {
    RK_COMPARISON_EQUAL,
    RK_COMPARISON_INCOMPLETE, /* Nothing differs, but something was left out. */
    RK_COMPARISON_DIFFERENT,
} RkComparisonOutcome;

/** The answer's ranks are those that differ. */
typedef struct {
    RkComparisonOutcome outcome;
    char *summary; /* A clause; see front_end/render/comparison_text.h. */
} RkComparisonResult;

/** What the user should know beside an RkComparisonResult. */
typedef struct {
    char *clause;
    RkRankSet *omitted; /* The ranks of which this has left something out, or NULL. */
} RkComparisonRemark;

extern const RkSchema rk_plain_text_schema, rk_notice_schema, rk_blocked_wait_schema,
    rk_deadlock_schema, rk_unreachable_node_schema, rk_display_value_schema,
    rk_output_forwarded_schema, rk_comparison_result_schema, rk_comparison_remark_schema;

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_session_answers[];
