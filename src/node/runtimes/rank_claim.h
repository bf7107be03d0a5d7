/* rank_claim.h: what a Python process's own state says of its rank in torch.distributed. It is read
 * from memory, without a pause. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    /* Of the default group that it has, or is joining. The size is 0 if there is none. */
    uint32_t rank, size;
    bool has_index;
    uint32_t index;      /* Its number among the processes that its parent has started. */
    uint32_t n_children; /* How many it is starting with torch.multiprocessing, or 0. */
    const char *target;  /* The function that multiprocessing runs in it, or NULL. Interned. */
} RkRankClaim;

typedef struct RkClaimReader RkClaimReader;

RkClaimReader *rk_claim_reader_new(void);
void rk_claim_reader_free(RkClaimReader *reader);

/** Adds to @claim what @pid shows now. A process that has not loaded PyTorch shows nothing. */
void rk_claim_reader_read(RkClaimReader *reader, pid_t pid, RkRankClaim *claim);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkClaimReader, rk_claim_reader_free)
