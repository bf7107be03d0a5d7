#include "node/control/patch_set.h"

#include "common/base/scoped.h"
#include "node/backend/breakpoint_ops.h"
#include "node/control/arenas.h"
#include "node/control/filter_block.h"
#include "node/control/filters.h"
#include "node/control/pretests.h"
#include "node/control/run_control.h"
#include "node/control/worker_group.h"
#include "node/target/memory.h"

#include <string.h>

enum {
    MAX_ATTEMPTS = 8, // At one address, while the process is not ready for a patch.
    MAX_PREDICTED_SITES = 16,
};

typedef struct {
    RkPatchSpan jump; // Is empty unless the address has a patch.
    unsigned n_attempts;
} Site;

typedef struct {
    GHashTable *sites; // From an address at which a hit was offered to its Site.
    GArray *taken;     // RkCodeRange
    GArray *excluded;  // May be NULL.
    uint32_t n_patches;
    uint64_t serial; // Of the process's block.
    bool is_stale;   // The patches could not be taken out yet.
} PatchSet;

static void set_clear(void *data)
{
    PatchSet *set = data;
    g_clear_pointer(&set->sites, g_hash_table_unref);
    g_clear_pointer(&set->taken, g_array_unref);
    g_clear_pointer(&set->excluded, g_array_unref);
}

static PatchSet *set_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(PatchSet), set_clear};
    PatchSet *set = rk_inferior_part(inferior, &part);
    if (!set->sites) {
        set->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        set->taken = g_array_new(false, false, sizeof(RkCodeRange));
    }
    return set;
}

static RkPatchReply order(RkInferior *inferior, RkPatchOrder what, GBytes *code)
{
    return inferior->backend->breakpoint->order_patch(inferior, &what, code);
}

static void pause_threads(RkInferior *inferior)
{
    g_autoptr(GPtrArray) only = RK_LIST(inferior);
    if (rk_inferior_has_running_thread(inferior)) {
        rk_inferiors_pause(only);
    }
}

static void remove_patches(RkInferior *inferior)
{
    PatchSet *set = set_of(inferior);
    if (set->n_patches > 0 && inferior->state < RK_ENDED) {
        pause_threads(inferior);
        set->is_stale =
            order(inferior, (RkPatchOrder){RK_PATCH_REMOVE_ALL}, NULL).status == RK_PATCH_NOT_NOW;
    }
    rk_filter_block_close_actions(inferior);
    rk_filter_block_bypass(inferior, set->is_stale);
    g_hash_table_remove_all(set->sites);
    g_array_set_size(set->taken, 0);
    set->n_patches = set->is_stale ? set->n_patches : 0;
}

void rk_patch_set_clear(RkInferior *inferior)
{
    RkInferior *rank = inferior->rank_process;
    rk_pretests_end(rank);
    remove_patches(rank);
    RK_FOREACH (RkInferior, worker, rk_workers_list(rank)) {
        rk_pretests_end(worker);
        remove_patches(worker);
    }
    RK_FOREACH_VALUE (RkRankBreakpoint, breakpoint, rk_rank_breakpoints(rank)) {
        rk_hit_path_clear(&breakpoint->path);
    }
}

bool rk_patch_set_excludes(const RkInferior *inferior, uint64_t address)
{
    const PatchSet *set = set_of(inferior);
    for (size_t i = 0; set->excluded && i < set->excluded->len; i++) {
        if (g_array_index(set->excluded, uint64_t, i) == address) {
            return true;
        }
    }
    return false;
}

void rk_patch_set_exclude(RkInferior *inferior, GArray *addresses)
{
    PatchSet *set = set_of(inferior);
    g_clear_pointer(&set->excluded, g_array_unref);
    set->excluded = addresses;
    for (size_t i = 0; addresses && i < addresses->len; i++) {
        if (g_hash_table_contains(set->sites,
                                  GSIZE_TO_POINTER(g_array_index(addresses, uint64_t, i)))) {
            remove_patches(inferior);
        }
    }
}

// After exec the process has a new block, and none of its patches or arenas.
static RkPatchReply open_block(RkInferior *inferior)
{
    PatchSet *set = set_of(inferior);
    RkPatchReply reply = order(inferior, (RkPatchOrder){RK_PATCH_OPEN}, NULL);
    if (reply.status != RK_PATCH_DONE || reply.serial == set->serial) {
        return reply;
    }
    rk_arenas_forget(inferior);
    g_hash_table_remove_all(set->sites);
    g_array_set_size(set->taken, 0);
    set->n_patches = 0;
    set->serial = rk_filter_block_open(inferior, &reply) ? reply.serial : 0;
    return set->serial ? reply : (RkPatchReply){RK_PATCH_REFUSED};
}

static void note_patch(const RkFilterDraft *draft, const GArray *numbers)
{
    PatchSet *set = set_of(draft->inferior);
    size_t first = set->taken->len;
    rk_patch_plan_list_ranges(draft->plan, set->taken);
    for (size_t i = first; i < set->taken->len; i++) {
        g_array_index(set->taken, RkCodeRange, i).start += draft->site.code.bias;
        g_array_index(set->taken, RkCodeRange, i).end += draft->site.code.bias;
    }
    RK_FOREACH_VALUE (const uint32_t, number, numbers) {
        rk_filter_block_count_passes(draft->inferior, *number, set->n_patches);
    }
    set->n_patches++;
}

// Sets @jump if it succeeds. Abandons @draft unless it may succeed later.
static void install(RkFilterDraft *draft, const GArray *numbers, RkPatchSpan *jump)
{
    RkInferior *inferior = draft->inferior;
    pause_threads(inferior);
    RkPatchReply reply = open_block(inferior);
    uint64_t start = 0;
    RkPatchStatus status = reply.status == RK_PATCH_DONE
                               ? rk_arenas_find_room(inferior, draft->address, &start)
                               : reply.status;
    if (status == RK_PATCH_DONE) {
        for (size_t i = 0; i < numbers->len; i++) {
            rk_filter_block_enter(inferior, g_array_index(numbers, uint32_t, i),
                                  &g_array_index(draft->formats, RkTraceFormat, i),
                                  &g_array_index(draft->actions, RkFilterAction, i));
        }
        RkFilter filter = {draft->actions, draft->site.cfa, reply.block,
                           set_of(inferior)->n_patches};
        RkPatchOrder add = {RK_PATCH_ADD};
        g_autoptr(GBytes) code =
            rk_patch_plan_assemble(draft->plan, &filter, draft->site.code.bias, start, &add.patch);
        if (!code) {
            rk_filter_draft_abandon(draft, RK_TRAP_TOO_LONG);
            return;
        }
        status = order(inferior, add, code).status;
        if (status == RK_PATCH_DONE) {
            rk_arenas_use(inferior, add.patch.end);
            note_patch(draft, numbers);
            *jump = add.patch.at_site;
        }
    }
    if (status == RK_PATCH_REFUSED) {
        rk_filter_draft_abandon(draft, RK_TRAP_REFUSED);
    }
}

// Takes @path if it is slower than @known.
static void keep_slower(RkHitPath *known, RkHitPath *path)
{
    if (path->kind > known->kind) {
        rk_hit_path_clear(known);
        *known = *path;
        *path = (RkHitPath){0};
    }
}

// A library may have been loaded again at the same address.
static bool has_lost_patch(const RkInferior *inferior, const Site *site)
{
    uint8_t bytes[RK_MAX_SPAN_BYTES];
    return site && site->jump.size > 0 &&
           rk_memory_read_once(inferior->pid, site->jump.address, bytes, site->jump.size) &&
           memcmp(bytes, site->jump.patched, site->jump.size) != 0;
}

void rk_patch_set_offer(RkInferior *inferior, int thread, const RkStopEvent *event,
                        const GArray *numbers)
{
    PatchSet *set = set_of(inferior);
    uint64_t address = event->frame.address;
    gpointer key = GSIZE_TO_POINTER(address);
    if (set->is_stale || has_lost_patch(inferior, g_hash_table_lookup(set->sites, key))) {
        remove_patches(inferior);
    }
    const Site *known = g_hash_table_lookup(set->sites, key);
    Site site = known ? *known : (Site){0};
    if (set->is_stale || site.jump.size > 0 || site.n_attempts++ >= MAX_ATTEMPTS ||
        rk_patch_set_excludes(inferior, address)) {
        return;
    }
    g_auto(RkFilterDraft) draft = {inferior, address, thread, event->frame.signature, set->taken};
    rk_filter_draft_make(&draft, numbers);
    if (draft.plan) {
        install(&draft, numbers, &site.jump);
    }
    if (draft.plan && site.jump.size == 0 && site.n_attempts == MAX_ATTEMPTS) {
        rk_filter_draft_abandon(&draft, RK_TRAP_REFUSED);
    }
    site.n_attempts = draft.plan ? site.n_attempts : MAX_ATTEMPTS;
    g_hash_table_insert(set->sites, key, g_memdup2(&site, sizeof site));
    for (size_t i = 0; i < numbers->len; i++) {
        RkRankBreakpoint *breakpoint =
            rk_breakpoint_find(inferior, g_array_index(numbers, uint32_t, i));
        if (breakpoint) {
            keep_slower(&breakpoint->path, &g_array_index(draft.paths, RkHitPath, i));
        }
    }
}

RkHitPath rk_patch_set_find_path(RkInferior *inferior, const RkRankBreakpoint *breakpoint)
{
    RkHitPath slowest = {0};
    if (!rk_filter_could_serve(inferior, breakpoint)) {
        return slowest;
    }
    if (breakpoint->path.kind) {
        return (RkHitPath){breakpoint->path.kind, breakpoint->path.reason,
                           g_strdup(breakpoint->path.detail)};
    }
    g_autoptr(GArray) sites = rk_filter_list_sites(inferior, breakpoint);
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(numbers, breakpoint->spec.number);
    for (size_t i = 0; i < MIN(sites->len, MAX_PREDICTED_SITES); i++) {
        g_auto(RkFilterDraft) draft = {inferior, g_array_index(sites, uint64_t, i),
                                       .taken = set_of(inferior)->taken};
        rk_filter_draft_make(&draft, numbers);
        keep_slower(&slowest, &g_array_index(draft.paths, RkHitPath, 0));
    }
    return slowest;
}
