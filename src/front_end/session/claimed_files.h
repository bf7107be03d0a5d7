/* claimed_files.h: keeps apart what the two runs of `rankle compare` write in one folder, and
 * merges it afterwards. See common/rank_interface/file_claims.h.
 *
 * A file that one run has changed ends as that run has left it. If both have, and differently, the
 * version of $against goes to a new folder, rankle-against. Each function takes NULL for RkClaims.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct RkClaims RkClaims;

/**
 * Prepares for runs that work in these folders, each NULL for the current one. Returns NULL if
 * those differ, or cannot be written. Saves what a killed comparison has left there, and adds that
 * to
 * @notes (comparison_notes.h).
 */
RkClaims *rk_claims_begin(const char *folder, const char *other_folder, GPtrArray *notes);

/** Adds the variable for $run, or else for $against, to the environment @variables. */
void rk_claims_announce(const RkClaims *claims, bool is_run, char ***variables);

/** Merges the files of the runs, which have ended, says where they are in @notes, and frees
 * @claims. */
void rk_claims_end(RkClaims *claims, GPtrArray *notes);
