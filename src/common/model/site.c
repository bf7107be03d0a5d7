#include "common/model/site.h"

#include "common/base/scoped.h"

const RkEnum rk_circumstance_enum = RK_OPEN_ENUM(Circumstance, "", "destructor", "unwinding",
                                                 "finalizer", "garbage-collector", "exit");

const RkSchema rk_origin_schema =
    RK_SCHEMA(Origin, RK_FIELD(RkOrigin, call, TEXT),
              RK_FIELD(RkOrigin, circumstance, ENUM, .enumeration = &rk_circumstance_enum),
              RK_FIELD(RkOrigin, function, TEXT));

const RkField rk_site_frame_fields[] = {
    RK_FIELD(RkSiteFrame, site, U32, true),
    RK_FIELD(RkSiteFrame, frame.function, TEXT),
    RK_FIELD(RkSiteFrame, frame.file, TEXT),
    RK_FIELD(RkSiteFrame, frame.line, U32),
    RK_FIELD(RkSiteFrame, frame.module, TEXT),
    RK_FIELD(RkSiteFrame, frame.language, TEXT),
    RK_FIELD(RkSiteFrame, frame.source, TEXT),
    RK_FIELD(RkSiteFrame, frame.address, ADDRESS),
    RK_FIELD(RkSiteFrame, is_place, BOOL),
    RK_FIELD(RkSiteFrame, origin.call, TEXT),
    RK_FIELD(RkSiteFrame, origin.circumstance, ENUM, .enumeration = &rk_circumstance_enum),
    RK_FIELD(RkSiteFrame, origin.function, TEXT),
    {NULL},
};

static uint32_t mix(uint32_t hash, uint32_t part)
{
    return (hash ^ part) * 0x9e3779b1 + (hash >> 15);
}

static uint32_t mix_text(uint32_t hash, const char *text)
{
    return mix(hash, text ? g_str_hash(text) : 0);
}

// Hashes texts and not their addresses, so that all nodes agree.
static uint32_t hash_rows(const GArray *rows)
{
    uint32_t hash = 0;
    RK_FOREACH_VALUE (const RkSiteFrame, row, rows) {
        hash = mix_text(mix_text(hash, row->frame.function), row->frame.file);
        hash = mix(mix(hash, row->frame.line), row->frame.address);
        hash = mix(mix_text(hash, row->origin.call), row->origin.circumstance);
    }
    return hash % RK_SITE_ID_BIT | RK_SITE_ID_BIT;
}

// Returns the index of the first row whose site is not below @id.
static size_t find_row(const GArray *sites, uint32_t id)
{
    size_t first = 0;
    for (size_t end = sites->len; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (g_array_index(sites, RkSiteFrame, middle).site < id) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return first;
}

uint32_t rk_sites_add(GArray *sites, const GArray *rows)
{
    uint32_t id = rows->len ? hash_rows(rows) : 0;
    size_t at = find_row(sites, id);
    if (at == sites->len || g_array_index(sites, RkSiteFrame, at).site != id) {
        g_array_insert_vals(sites, at, rows->data, rows->len);
        for (size_t i = at; i < at + rows->len; i++) {
            g_array_index(sites, RkSiteFrame, i).site = id;
        }
    }
    return id;
}

RkSite rk_site_find(const GArray *sites, uint32_t id)
{
    RkSite site = {0};
    for (size_t i = find_row(sites, id);
         i < sites->len && g_array_index(sites, RkSiteFrame, i).site == id; i++) {
        const RkSiteFrame *row = &g_array_index(sites, RkSiteFrame, i);
        site.frames = site.n_frames++ ? site.frames : row;
        if (row->is_place) {
            site.place = &row->frame;
            site.origin = row->origin;
        }
    }
    return site;
}
