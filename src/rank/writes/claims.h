/* claims.h: gives each run of `rankle compare` its own view of the files that the other changes.
 * See common/rank_interface/file_claims.h. */
#pragma once

enum {
    RK_CLAIM_PATH_BYTES = 1024, /* A file with a longer path is shared. */
};

typedef enum {
    RK_FILE_READ,
    RK_FILE_CHANGE, /* It is written or renamed, if it is there. */
    RK_FILE_REMOVE,
    RK_FILE_CREATE, /* It is written, and made if it is not there. */
    RK_FILE_EMPTY,  /* The same, and its contents are given up. */
} RkFileUse;

/**
 * Returns the path that this run must use for @path in the @folder of openat(): @path itself, or
 * the absolute path of its copy, which is put into @copy. Keeps errno.
 */
const char *rk_claims_resolve(int folder, const char *path, RkFileUse use,
                              char copy[RK_CLAIM_PATH_BYTES]);

/** Returns a hash of @text that differs for each @seed. */
static inline unsigned long long rk_path_hash(const char *text, unsigned seed)
{
    unsigned long long hash = 0xcbf29ce484222325 + seed; // FNV-1a
    for (; *text; text++) {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    }
    return hash;
}
