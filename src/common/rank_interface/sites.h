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
    RK_SITE_NATIVE_FRAMES = 48,
    RK_SITE_PYTHON_FRAMES = 16,
};

typedef enum {
    RK_SITE_NATIVE,
    RK_SITE_PYTHON,
    RK_SITE_UNWINDING, /* No frame: a C++ exception was thrown and is not yet caught. */
} RkSiteNodeKind;

typedef struct {
    uint64_t address; /* A return address, or Python's code object. */
    uint32_t offset;  /* Of Python's instruction in progress, in bytes. */
    uint32_t check;   /* See rk_site_check(). */
    uint16_t parent;  /* Lower than the node's own number; RK_NO_SITE in a root. */
    uint8_t kind;     /* RkSiteNodeKind */
} RkSiteNode;

typedef struct {
    uint32_t last; /* The highest number in use. */
    RkSiteNode nodes[RK_LEDGER_SITE_NODES];
} RkLedgerSites;

/** Python may free a code object, and make another at its address. This tells them apart. */
static inline uint32_t rk_site_check(uint64_t file_object, uint64_t line_table_object)
{
    return (uint32_t)(file_object * 31 + line_table_object);
}
