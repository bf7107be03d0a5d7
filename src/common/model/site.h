/* site.h: from where in the user's code a rank has called MPI. Strings are interned. */
#pragma once

#include "common/model/frame.h"

/** The special circumstance in which a call is made. */
typedef enum {
    RK_CIRCUMSTANCE_NONE,
    RK_CIRCUMSTANCE_DESTRUCTOR,
    RK_CIRCUMSTANCE_UNWINDING, /* In a destructor that runs because of an exception. */
    RK_CIRCUMSTANCE_FINALIZER, /* Fortran's FINAL, or Python's __del__ or weakref.finalize. */
    RK_CIRCUMSTANCE_COLLECTOR, /* Python's garbage collector. */
    RK_CIRCUMSTANCE_EXIT,      /* The process is exiting: atexit, or a static object. */
} RkCircumstance;

extern const RkEnum rk_circumstance_enum;

/** How the user's code came to call MPI. All zero for a plain, direct call. */
typedef struct {
    const char *call; /* The library's function that the user wrote, such as "VecNorm". */
    RkCircumstance circumstance;
    const char *function; /* The destructor or finalizer, if it has a name. */
} RkOrigin;

extern const RkSchema rk_origin_schema;

static inline bool rk_origins_equal(RkOrigin a, RkOrigin b)
{
    return a.call == b.call && a.circumstance == b.circumstance && a.function == b.function;
}

/** Set in a site's id, and never in the number under which the rank itself has recorded it. */
#define RK_SITE_ID_BIT (UINT32_C(1) << 30)

/** A row of a table of sites. Rows are sorted by site, and within one run outermost first. */
typedef struct {
    uint32_t site; /* A hash of its frames, so it is the same on every rank. */
    RkFrame frame;
    bool is_place;   /* The innermost frame that is the user's own. */
    RkOrigin origin; /* Only at the place. */
} RkSiteFrame;

extern const RkField rk_site_frame_fields[];

/** One site. It points into the table. */
typedef struct {
    const RkSiteFrame *frames;
    size_t n_frames;      /* 0 if the site is not known. */
    const RkFrame *place; /* Or NULL. */
    RkOrigin origin;
} RkSite;

/** Looks up @id in @sites, an array of RkSiteFrame such as RkRankLedger.sites. */
RkSite rk_site_find(const GArray *sites, uint32_t id);

/** Adds the site that has the RkSiteFrame @rows to @sites, unless it is there. Returns its id, or 0
 * for no rows. */
uint32_t rk_sites_add(GArray *sites, const GArray *rows);
