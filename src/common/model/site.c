#include "common/model/site.h"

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

RkSite rk_site_find(const GArray *sites, uint32_t id)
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
    RkSite site = {0};
    for (size_t i = first; i < sites->len && g_array_index(sites, RkSiteFrame, i).site == id; i++) {
        const RkSiteFrame *row = &g_array_index(sites, RkSiteFrame, i);
        site.frames = site.n_frames++ ? site.frames : row;
        if (row->is_place) {
            site.place = &row->frame;
            site.origin = row->origin;
        }
    }
    return site;
}
