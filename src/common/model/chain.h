/* chain.h: who waits for whom inside a rank: its threads, and those of its children. Strings are
 * interned. */
#pragma once

#include "common/model/frame.h"
#include "common/model/json_fields.h"

typedef struct {
    const char *who;   /* "the main thread", "thread \"loader\" of its child process". */
    const char *waits; /* For what; docs/report.md lists the words. NULL if for nothing we know. */
    const char *call;  /* The library function that it is in, or NULL. */
    RkFrame place;     /* In the user's code; all zero if it runs none. */
} RkChainLink;

typedef struct {
    RkRankSet *ranks;
    GArray *links; /* RkChainLink. Each waits for the next. */

    /* Why the last waits for ever: "cycle", "orphan", "fork" or "barrier". NULL if it may go on. */
    const char *fault;
    uint32_t entry; /* In a cycle, the link that the last one waits for. */
    /* The chain is among other threads. The main thread is blocked for another reason. */
    bool aside;
} RkChain;

RkChain *rk_chain_new(void);
void rk_chain_free(RkChain *chain);

static inline RkChainLink *rk_chain_link(const RkChain *chain, size_t index)
{
    return &g_array_index(chain->links, RkChainLink, index);
}

/** Returns an empty list of RkChain. */
GPtrArray *rk_chains_new(void);

/** Adds a copy of @chain to @chains, or its ranks to an equal one. */
void rk_chains_add(GPtrArray *chains, const RkChain *chain);

json_t *rk_chains_to_json(const GPtrArray *chains);

/** An RkJsonReader that adds to a list of chains. */
bool rk_chain_read(const json_t *json, void *chains, GError **error);

/** Returns "waits for a mutex that the main thread holds" or the like. @awaited may be NULL. */
const char *rk_wait_describe(const char *waits, const char *awaited);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkChain, rk_chain_free)
