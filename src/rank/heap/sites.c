#include "rank/heap/sites.h"

#include "rank/heap/system.h"

#include <string.h>

enum {
    MAX_SITES = 1 << 18,
    MAX_FRAMES = 1 << 22,
    BUCKETS = 1 << 18,
    // When the tables are nearly full, new stacks are cut to this many frames, and so share sites.
    SHORT_STACK = 4,
    PAGE_BITS = 12,
    KNOWN_PAGES = 16,
};

// The bits of a return address. AArch64 may sign it in the others.
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

RkHeapSite rk_heap_sites[MAX_SITES];
RkSiteState rk_heap_site_states[MAX_SITES];
uint32_t rk_heap_frames[MAX_FRAMES];
_Atomic bool rk_heap_is_closing;

static _Atomic uint32_t buckets[BUCKETS];
static uint32_t last_site, n_frames_used;
static _Atomic bool reads_python;

// A stack's bounds are not asked for, since pthread_getattr_np() allocates while it holds a lock.
static _Thread_local uintptr_t readable_pages[KNOWN_PAGES];

void rk_heap_sites_open_python(void)
{
    reads_python = rk_python_frames_open();
}

static bool read_copied_word(const RkStackCopy *copy, uintptr_t address, uintptr_t *word)
{
    uintptr_t offset = address - copy->start;
    if (offset >= copy->bytes || copy->bytes - offset < sizeof *word) {
        return false;
    }
    memcpy(word, copy->data + offset, sizeof *word);
    return true;
}

static inline bool read_word(const RkStackCopy *copy, uintptr_t address, uintptr_t *word)
{
    if (copy) {
        return read_copied_word(copy, address, word);
    }
    uintptr_t page = address >> PAGE_BITS, *known = &readable_pages[page % KNOWN_PAGES];
    if (address % sizeof *word || !page || (*known != page && !rk_heap_is_readable(address))) {
        return false;
    }
    *known = page;
    *word = *(const uintptr_t *)address;
    return true;
}

// It ends at Python's evaluator, since the interpreter's further frames would only multiply the
// sites.
static inline uint32_t walk_native_frames(RkCaller at, const RkStackCopy *copy, uint32_t *frames)
{
    uint32_t count = 0;
    while (count < RK_HEAP_NATIVE_FRAMES && at.return_address &&
           (frames[count] = rk_heap_code_of_native(at.return_address & ADDRESS_MASK))) {
        const RkCodeTraits *traits = &rk_heap_code_traits[frames[count++]];
        const RkFrameRule *rule = &traits->rule;
        uintptr_t end = (rule->base == RK_BASE_FP ? at.fp : at.sp) + rule->size;
        if (traits->is_evaluator || rule->base == RK_BASE_UNKNOWN || end <= at.sp ||
            !read_word(copy, end + rule->return_at, &at.return_address) ||
            (rule->fp_at && !read_word(copy, end + rule->fp_at, &at.fp))) {
            break;
        }
        at.sp = end;
    }
    return count;
}

static uint32_t walk_python_frames(uint32_t *frames)
{
    uint32_t count = 0;
    RkPythonCursor cursor = rk_python_frames_start();
    while (count < RK_HEAP_PYTHON_FRAMES && rk_python_frames_step(&cursor) &&
           (frames[count] = rk_heap_code_of_python(&cursor))) {
        count++;
    }
    return count;
}

static uint32_t hash_frames(const uint32_t *frames, uint32_t count)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < count; i++) {
        hash = (hash + frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash >> 32;
}

static uint32_t find_site(const uint32_t *frames, uint32_t count, uint32_t hash)
{
    uint32_t site = buckets[hash % BUCKETS];
    while (site &&
           !(rk_heap_site_states[site].hash == hash && rk_heap_sites[site].n_frames == count &&
             memcmp(rk_heap_frames + rk_heap_sites[site].first, frames, count * sizeof *frames) ==
                 0)) {
        site = rk_heap_site_states[site].next_in_bucket;
    }
    return site;
}

// The owner is the first caller outside the languages' libraries, unless MPI is behind that.
static RkCodeOwner find_owner(const uint32_t *frames, uint32_t count)
{
    RkCodeOwner owner = RK_CODE_OF_LANGUAGE;
    for (uint32_t i = 0; i < count; i++) {
        const RkCodeTraits *traits = &rk_heap_code_traits[frames[i]];
        if (owner == RK_CODE_OF_LANGUAGE || traits->owner == RK_CODE_OF_RUNTIME) {
            owner = traits->owner;
        }
    }
    return owner;
}

static bool has_closing_frame(const uint32_t *frames, uint32_t count)
{
    while (count > 0 && !rk_heap_code_traits[frames[count - 1]].is_closing) {
        count--;
    }
    return count > 0;
}

static bool has_room(uint32_t count)
{
    uint32_t share = count > SHORT_STACK ? 7 : 8;
    return last_site + 1 < MAX_SITES / 8 * share && n_frames_used + count <= MAX_FRAMES / 8 * share;
}

__attribute__((noinline)) static uint32_t add_site(const uint32_t *frames, uint32_t count)
{
    if (has_closing_frame(frames, count)) {
        rk_heap_is_closing = true;
    }
    rk_heap_lock(RK_LOCK_SITES);
    uint32_t kept = has_room(count) || count < SHORT_STACK ? count : SHORT_STACK;
    uint32_t hash = hash_frames(frames, kept), site = find_site(frames, kept, hash);
    if (!site && kept && has_room(kept)) {
        site = ++last_site;
        rk_heap_sites[site] = (RkHeapSite){n_frames_used, kept};
        memcpy(rk_heap_frames + n_frames_used, frames, kept * sizeof *frames);
        n_frames_used += kept;
        RkSiteState *state = &rk_heap_site_states[site];
        state->hash = hash;
        state->next_in_bucket = buckets[hash % BUCKETS];
        state->owner = find_owner(frames, count);
        buckets[hash % BUCKETS] = site;
    }
    rk_heap_unlock(RK_LOCK_SITES);
    return site;
}

uint32_t rk_heap_site_of(const RkCaller *caller, bool with_python)
{
    uint32_t frames[RK_HEAP_MAX_FRAMES], count = walk_native_frames(*caller, NULL, frames);
    // Python frees its frames as it shuts down.
    if (with_python && reads_python && !has_closing_frame(frames, count)) {
        count += walk_python_frames(frames + count);
    }
    uint32_t site = find_site(frames, count, hash_frames(frames, count));
    return __builtin_expect(site, 1) ? site : add_site(frames, count);
}

uint32_t rk_heap_site_of_copy(const RkCaller *caller, const RkStackCopy *stack)
{
    uint32_t frames[RK_HEAP_MAX_FRAMES];
    return add_site(frames, walk_native_frames(*caller, stack, frames));
}
