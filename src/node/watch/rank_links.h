/* rank_links.h: the agent's end of common/rank_interface/link.h. Nothing here waits, so no
 * process of the job can hold the agent up. */
#pragma once

#include "common/rank_interface/link.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct RkRankLinks RkRankLinks;

/** One message. Its sender waits until the call is cleared. */
typedef struct {
    RkLinkMessage message;
    pid_t pid;
    int connection;
    int passed; /* The descriptor that came with it, or -1. */
} RkLinkCall;

/** @address is the value of RK_LINK_VARIABLE. */
RkRankLinks *rk_rank_links_new(const char *address, GError **error);
void rk_rank_links_free(RkRankLinks *links);

/** Returns a descriptor that is readable when rk_rank_links_next() may have something. */
int rk_rank_links_fd(const RkRankLinks *links);

/** Returns whether there is a new @call. Never waits. */
bool rk_rank_links_next(RkRankLinks *links, RkLinkCall *call);

/** Tells the sender that it is taken for a rank. */
void rk_link_call_accept(const RkLinkCall *call);

/** Sends one of the kinds that come from the agent. */
void rk_link_call_reply(const RkLinkCall *call, RkLinkKind kind);

/** Replies with a copy of the descriptor @fd. */
void rk_link_call_pass(const RkLinkCall *call, int fd);

/** Sends an RkLinkPlace. */
void rk_link_call_tell_place(const RkLinkCall *call, uint32_t rank, uint32_t size);

/** Tells the sender to go on waiting, for another RK_LINK_PATIENCE_S. */
void rk_link_call_reassure(const RkLinkCall *call);

/** Takes @call's connection. Its sender waits until that is closed. */
int rk_link_call_hold(RkRankLinks *links, RkLinkCall *call);
void rk_link_call_clear(RkLinkCall *call);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRankLinks, rk_rank_links_free)
