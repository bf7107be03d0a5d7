/* cuda_log_entry.h: one entry of compute-sanitizer: a heading, and the indented lines under it.
 *
 * Lines are given without the tool's prefix and their indentation. */
#pragma once

#include "node/checkers/log.h"

/** What the entries of one log share. */
typedef struct RkCudaSyntax RkCudaSyntax;

RkCudaSyntax *rk_cuda_syntax_new(RkLog *log);
void rk_cuda_syntax_free(RkCudaSyntax *syntax);

typedef struct {
    RkCudaSyntax *syntax;
    RkDefect *defect;  /* NULL while no entry is open. */
    bool is_in_kernel; /* It has a place or a thread in a kernel. */
    bool is_mixed;     /* It has lines that must be another entry's. */

    RkFrame host_frame; /* Its module may follow on a line of its own. */
    bool has_host_frame, has_hazards, is_on_host, is_old_stack;
} RkCudaEntry;

RkCudaEntry rk_cuda_entry_open(RkCudaSyntax *syntax, const char *heading);
void rk_cuda_entry_add_line(RkCudaEntry *entry, const char *line);

/** Returns the entry's defect, which the caller owns, or NULL if none is open. */
RkDefect *rk_cuda_entry_close(RkCudaEntry *entry);

/** Returns a count that the tool has written in the user's locale, as "4,092" or "4.092". */
uint64_t rk_cuda_count_parse(const char *text);

/** A regular expression for such a count, as one group. */
#define RK_CUDA_COUNT "(\\d+(?:[^\\w()\\[\\]]{1,3}\\d{2,3})*)"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCudaSyntax, rk_cuda_syntax_free)
