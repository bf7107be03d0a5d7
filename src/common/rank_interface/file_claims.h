/* file_claims.h: how the two runs of `rankle compare` share a folder without sharing their writes.
 *
 * The first run that is about to change a file *claims* it, and copies what the file held. From
 * then on the other run's calls for that name go to the copy. So a file that only one run writes is
 * where it always is. Rankle merges the two views once the runs have ended
 * (session/claimed_files.h).
 *
 * Rankle makes the folder of claims in the shared folder. A claim is a symbolic link in it, since
 * making one is atomic on NFS too. It is named after a hash of the file's path, and its text is
 * "OWNER TIME PATH". OWNER is an RkClaimOwner. TIME is when the file was last modified before the
 * claim, in nanoseconds, or RK_CLAIM_NO_FILE. PATH is relative to the shared folder. */
#pragma once

/** Its value is "RUN+START+FOLDER": an RkClaimOwner, the time at which the folder of claims was
 * made, and the path of that folder, which has no symbolic links. */
#define RK_CLAIMS_VARIABLE "RANKLE_FILE_CLAIMS"

/** After the name of a claim, it gives that of the other run's copy. */
#define RK_CLAIM_COPY_SUFFIX ".copy"

#define RK_CLAIM_NO_FILE (-1)

typedef enum {
    RK_CLAIM_RUN = 'r',
    RK_CLAIM_AGAINST = 'a',
    RK_CLAIM_PENDING = 'p', /* The copy is being made. */
    RK_CLAIM_SHARED = 's',  /* No copy could be made, so both runs use the file itself. */
} RkClaimOwner;
