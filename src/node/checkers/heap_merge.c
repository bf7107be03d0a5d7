#include "node/checkers/heap_merge.h"

#include "common/base/text.h"

static const GArray *find_allocation(const RkFinding *finding)
{
    RK_FOREACH_VALUE (const RkFindingStack, trace, finding->traces) {
        if (rk_text_matches(trace->role, "allocated")) {
            return trace->frames;
        }
    }
    return NULL;
}

static bool explains(const RkFinding *better, const RkFinding *finding)
{
    if (!better->heap || better->kind != finding->kind || better->noise != finding->noise ||
        better->heap->sighting >= finding->heap->sighting) {
        return false;
    }
    const GArray *first = find_allocation(better), *second = find_allocation(finding);
    return first && second && rk_frames_equal(first, second);
}

void rk_heap_findings_merge(GArray *findings)
{
    for (guint i = findings->len; i-- > 0;) {
        const RkFinding *finding = &g_array_index(findings, RkFinding, i);
        if (!finding->heap || finding->heap->sighting < RK_HEAP_SEEN_AT_FREE) {
            continue;
        }
        RK_FOREACH_VALUE (RkFinding, better, findings) {
            if (explains(better, finding)) {
                rk_rank_set_add_all(better->ranks, finding->ranks);
                better->count += MIN(finding->count, INT64_MAX - better->count);
                g_array_remove_index(findings, i);
                break;
            }
        }
    }
}
