/* sites.h: the part of the ledger that says from where a rank has called MPI.
 *
 * The call paths form a tree whose roots are the innermost frames. A site is the number of the node
 * at which a path ends: following its parents leads from the outermost frame inwards. Python's
 * frames, if the thread has any, come after all native ones. A node never changes. */
#pragma once

#include <stdint.h>

enum {
    RK_NO_SITE = 0,
    RK_LEDGER_SITE_NODES = 32768,
    RK_LEDGER_SITE_TEXT_BYTES = 128 * 1024,
    RK_SITE_NATIVE_FRAMES = 48,
    RK_SITE_PYTHON_FRAMES = 16,
};

typedef enum {
    RK_SITE_NATIVE,
    RK_SITE_PYTHON,
    RK_SITE_UNWINDING, /* No frame: a C++ exception was thrown and is not yet caught. */
} RkSiteNodeKind;

/** Python's frames are named at once: Python frees its code before mpi4py calls MPI_Finalize. */
typedef struct {
    uint64_t address;        /* A native frame's return address. */
    uint32_t file, function; /* A Python frame's, as offsets into RkLedgerSites.texts. */
    uint32_t line;
    uint16_t parent; /* Lower than the node's own number; RK_NO_SITE in a root. */
    uint8_t kind;    /* RkSiteNodeKind */
} RkSiteNode;

typedef struct {
    RkSiteNode nodes[RK_LEDGER_SITE_NODES];
    char texts[RK_LEDGER_SITE_TEXT_BYTES]; /* Each ends in a zero. The one at 0 is empty. */
} RkLedgerSites;
