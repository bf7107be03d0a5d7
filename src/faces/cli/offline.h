/* offline.h: records a batch session as a page, for `rankle debug --batch -o FILE.html`.
 *
 * The console tells it all that it prints. Each function does nothing if @offline is NULL. */
#pragma once

#include "front_end/commands/invocation.h"

typedef struct RkOffline RkOffline;

/** Fails as rk_offline_file_new() does. @launch is the first job's launch line, or NULL. */
RkOffline *rk_offline_new(const char *path, const char *const *inputs, char **launch,
                          GError **error);
void rk_offline_free(RkOffline *offline);

void rk_offline_begin(RkOffline *offline, RkSession *session);

void rk_offline_add_command(RkOffline *offline, const char *line);

/** Adds the @reply to @line, which is NULL for events. Then it reads the stacks and the locals if
 * it says that ranks have stopped. */
void rk_offline_add_reply(RkOffline *offline, const char *line, const RkReply *reply);

/** These three are for RkSessionOptions, and never wait. */
void rk_offline_add_output(RkOffline *offline, const RkApp *app, const char *text);
void rk_offline_note_events(RkOffline *offline, const RkApp *app, const RkAnswers *log);
void rk_offline_note_stacks(RkOffline *offline, const RkApp *app, const RkReport *report);

/** Takes a last look at the ranks. @refusal is why the session could not begin, or NULL. */
void rk_offline_conclude(RkOffline *offline, const GError *refusal);

/** Writes the page for the last time. Freeing the session may have added output. */
bool rk_offline_finish(RkOffline *offline, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkOffline, rk_offline_free)
