#include "node/recovery/patches.h"

#include "common/base/scoped.h"

#include <string.h>
#include <unistd.h>

enum {
    STACK_TOP_WORDS = 8192,
};

GArray *rk_patches_load(const RkArea *area)
{
    GArray *patches = g_array_new(false, true, sizeof(RkPatch));
    uint64_t count = area->address ? rk_area_read_word(area, RK_AREA_AT(area, n_patches)) : 0;
    g_array_set_size(patches, MIN(count, RK_MAX_PATCHES));
    rk_area_read(area, RK_AREA_AT(area, patches), patches->data, patches->len * sizeof(RkPatch));
    RK_FOREACH_VALUE (RkPatch, patch, patches) {
        patch->n_moved = MIN(patch->n_moved, RK_MAX_MOVED);
        patch->at_site.size = MIN(patch->at_site.size, RK_MAX_SPAN_BYTES);
        patch->at_relay.size = MIN(patch->at_relay.size, RK_MAX_SPAN_BYTES);
    }
    return patches;
}

const RkPatch *rk_patches_find_running(const GArray *patches, uint64_t pc)
{
    RK_FOREACH_VALUE (const RkPatch, patch, patches) {
        if ((pc >= patch->start && pc < patch->end) || (pc && pc == patch->relay)) {
            return patch;
        }
    }
    return NULL;
}

const RkPatch *rk_patches_find_overwriting(const GArray *patches, uint64_t address)
{
    RK_FOREACH_VALUE (const RkPatch, patch, patches) {
        if (rk_patch_overwrites(patch, address)) {
            return patch;
        }
    }
    return NULL;
}

uint64_t rk_patch_show(const RkPatch *patch, uint64_t pc)
{
    for (size_t i = 0; i < patch->n_moved; i++) {
        if (patch->moved[i].copy == pc) {
            return patch->moved[i].original;
        }
    }
    return pc == patch->slot ? patch->at_site.address : 0;
}

uint64_t rk_patch_locate(const RkPatch *patch, uint64_t pc)
{
    for (size_t i = 0; patch && rk_patch_overwrites(patch, pc) && i < patch->n_moved; i++) {
        if (patch->moved[i].original == pc) {
            return i == 0 ? patch->slot : patch->moved[i].copy;
        }
    }
    return pc;
}

static bool is_patched(const RkArea *area, const RkPatchSpan *span)
{
    uint8_t bytes[RK_MAX_SPAN_BYTES];
    return span->size > 0 && rk_area_read(area, span->address, bytes, span->size) &&
           memcmp(bytes, span->patched, span->size) == 0;
}

bool rk_patch_is_present(const RkArea *area, const RkPatch *patch)
{
    return is_patched(area, &patch->at_site);
}

void rk_patch_restore_code(const RkArea *area, const RkPatch *patch)
{
    // In this order the code is sound at each moment, should we be killed.
    const RkPatchSpan *spans[] = {&patch->at_site, &patch->at_relay};
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++) {
        if (is_patched(area, spans[i])) {
            rk_area_write(area, spans[i]->address, spans[i]->original, spans[i]->size);
        }
    }
}

GArray *rk_stack_read_top(const RkArea *area, uint64_t sp)
{
    // A thread's stack may lie right below the area, whose records have the patches' addresses.
    uint64_t count = sp < area->address ? (area->address - sp) / sizeof sp : STACK_TOP_WORDS;
    GArray *words =
        g_array_set_size(g_array_new(false, false, sizeof sp), MIN(count, STACK_TOP_WORDS));
    ssize_t size = pread(area->memory, words->data, words->len * sizeof sp, (off_t)(sp - sp % 8));
    return g_array_set_size(words, MAX(size, 0) / sizeof sp);
}

void rk_patches_pin_if_needed(const RkArea *area, const GArray *patches, uint64_t pc, uint64_t sp)
{
    g_autoptr(GArray) words = g_array_append_val(rk_stack_read_top(area, sp), pc);
    uint64_t start = UINT64_MAX, end = 0;
    RK_FOREACH_VALUE (const RkPatch, patch, patches) {
        start = MIN(start, patch->start);
        end = MAX(end, patch->end);
    }
    RK_FOREACH_VALUE (const uint64_t, word, words) {
        if (*word >= start && *word < end && rk_patches_find_running(patches, *word)) {
            rk_area_write(area, RK_AREA_AT(area, are_arenas_pinned), &(uint64_t){true}, sizeof pc);
        }
    }
}
