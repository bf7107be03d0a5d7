#include "rank/preload/call_sites.h"

#include "rank/preload/frame_rules.h"
#include "rank/preload/python_frames.h"
#include "rank/preload/thread_stack.h"

#include <stddef.h>
#include <string.h>

// NULL in a program without C++.
bool has_uncaught_exception(void) __asm__("_ZSt18uncaught_exceptionv")
    __attribute__((weak, visibility("default")));

enum {
    BUCKET_BITS = 12,
    MAX_TEXT_BYTES = 512,
    KEPT_WALKS = 256,
};

// The bits of a return address. AArch64 may sign it in the others.
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

// The private twin of a node, so that a program that overwrites the ledger cannot mislead the walk.
typedef struct {
    uint64_t address;
    uint32_t offset;
    uint16_t parent, next_in_bucket;
    RkFrameRule rule;
} Known;

static struct {
    RkLedgerSites *sites;
    bool has_python;
    size_t text_bytes;
    bool is_adding; // A spin lock, which is held for a few stores.
    uint32_t last;
    uint16_t buckets[1 << BUCKET_BITS];
    Known known[RK_LEDGER_SITE_NODES];
} paths;

// What a walk began with, and the words of the stack that decided its course, in order. To check
// these again is much faster than to walk, and reads nothing that a walk would not.
typedef struct {
    uintptr_t pc, sp;
    uint16_t path;
    uint16_t n_words;
    struct {
        uintptr_t address;
        uint64_t value;
    } words[2 * RK_SITE_NATIVE_FRAMES];
} Walk;

// These belong to the first thread that calls MPI. Any other always walks.
static struct {
    bool is_taken;
    uint16_t last;                  // The index of the latest.
    uint16_t successor[KEPT_WALKS]; // The last other walk that came after each.
    Walk kept[KEPT_WALKS];
} walks;

static _Thread_local bool owns_walks;

void rk_call_sites_open(RkLedgerSites *sites)
{
    paths.has_python = rk_python_frames_open();
    paths.text_bytes = 1;
    paths.sites = sites;
}

// What tells a node from all others.
typedef struct {
    uint64_t address; // Of Python's frame, its code object mixed with its check.
    uint32_t offset;
    uint16_t parent;
} Key;

static inline uint16_t *find_bucket(Key key)
{
    uint64_t sum = key.address + ((uint64_t)key.parent << 32) + key.offset;
    return &paths.buckets[sum * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static inline uint16_t find_node(Key key)
{
    uint16_t number = __atomic_load_n(find_bucket(key), __ATOMIC_ACQUIRE);
    for (; number; number = paths.known[number].next_in_bucket) {
        const Known *known = &paths.known[number];
        if (known->address == key.address && known->parent == key.parent &&
            known->offset == key.offset) {
            break;
        }
    }
    return number;
}

// Returns the offset of @text, or 0 if there is no room for it.
static uint32_t add_text(const char *text)
{
    char *texts = paths.sites->texts;
    size_t bytes = strlen(text) + 1;
    const char *found = memmem(texts, paths.text_bytes, text, bytes);
    if (!found && bytes <= RK_LEDGER_SITE_TEXT_BYTES - paths.text_bytes) {
        found = memcpy(texts + paths.text_bytes, text, bytes);
        paths.text_bytes += bytes;
    }
    return found ? found - texts : 0;
}

// Two threads may add the same node. That only gives one path two numbers. While another thread is
// adding one, the call goes without a site rather than wait.
__attribute__((noinline)) static uint16_t add_node(Key key, RkSiteNodeKind kind,
                                                   const RkPythonCursor *python)
{
    if (__atomic_load_n(&paths.last, __ATOMIC_RELAXED) == RK_LEDGER_SITE_NODES - 1) {
        return RK_NO_SITE;
    }
    char file[MAX_TEXT_BYTES], function[MAX_TEXT_BYTES];
    uint32_t line = python ? rk_python_frames_describe(python, file, function, sizeof file) : 0;
    RkFrameRule rule = kind == RK_SITE_NATIVE ? rk_frame_rule_find(key.address) : (RkFrameRule){0};
    if (__atomic_test_and_set(&paths.is_adding, __ATOMIC_ACQUIRE)) {
        return RK_NO_SITE;
    }
    uint16_t number = RK_NO_SITE, *bucket = find_bucket(key);
    if (paths.last < RK_LEDGER_SITE_NODES - 1) {
        number = paths.last + 1;
        paths.known[number] = (Known){key.address, key.offset, key.parent, *bucket, rule};
        paths.sites->nodes[number] = (RkSiteNode){key.address,
                                                  python ? add_text(file) : 0,
                                                  python ? add_text(function) : 0,
                                                  line,
                                                  key.parent,
                                                  kind};
        __atomic_store_n(&paths.last, number, __ATOMIC_RELAXED);
        __atomic_store_n(bucket, number, __ATOMIC_RELEASE);
    }
    __atomic_clear(&paths.is_adding, __ATOMIC_RELEASE);
    return number;
}

static inline uint16_t extend(Key key, RkSiteNodeKind kind, const RkPythonCursor *python)
{
    uint16_t number = find_node(key);
    return __builtin_expect(number, 1) ? number : add_node(key, kind, python);
}

static inline uint64_t word_at(uintptr_t address)
{
    return *(const uint64_t *)address;
}

static inline uint64_t note_word(Walk *walk, uintptr_t address)
{
    if (walk) {
        walk->words[walk->n_words].address = address;
        walk->words[walk->n_words++].value = word_at(address);
    }
    return word_at(address);
}

// Reads only where the frames' rules say, and only up to the end of the thread's stack. The frame
// pointer is saved at @fp_at. @walk may be NULL.
__attribute__((noinline)) static uint16_t add_native_frames(uintptr_t pc, uintptr_t sp,
                                                            uintptr_t fp_at, Walk *walk)
{
    uint16_t site = RK_NO_SITE;
    for (int depth = 0; depth < RK_SITE_NATIVE_FRAMES; depth++) {
        site = extend((Key){pc & ADDRESS_MASK, .parent = site}, RK_SITE_NATIVE, NULL);
        const RkFrameRule *rule = &paths.known[site].rule;
        uintptr_t end = (rule->base == RK_BASE_FP ? note_word(walk, fp_at) : sp) + rule->size;
        if (rule->base == RK_BASE_UNKNOWN || end > rk_thread_stack.high || end <= sp ||
            end + rule->return_at < sp || end + rule->fp_at < sp) {
            break;
        }
        pc = note_word(walk, end + rule->return_at);
        fp_at = rule->fp_at ? end + rule->fp_at : fp_at;
        sp = end;
    }
    return site;
}

static inline bool is_current(const Walk *walk, uintptr_t pc, uintptr_t sp)
{
    if (walk->pc != pc || walk->sp != sp) {
        return false;
    }
    for (size_t i = 0; i < walk->n_words; i++) {
        if (word_at(walk->words[i].address) != walk->words[i].value) {
            return false;
        }
    }
    return true;
}

// Returns the index of the walk.
__attribute__((noinline)) static uint16_t keep_walk(uintptr_t pc, uintptr_t sp, uintptr_t fp_at)
{
    static Walk walk; // Too large for a small stack.
    walk.pc = pc;
    walk.sp = sp;
    walk.n_words = 0;
    walk.path = add_native_frames(pc, sp, fp_at, &walk);
    walk.pc = walk.path ? pc : 0; // The next try may succeed.
    uint16_t index = walk.path % KEPT_WALKS;
    memcpy(&walks.kept[index], &walk, offsetof(Walk, words) + walk.n_words * sizeof *walk.words);
    return index;
}

// Programs repeat their calls in the same order.
static inline uint16_t find_native_path(uintptr_t pc, uintptr_t sp, uintptr_t fp_at)
{
    if (__builtin_expect(!owns_walks, 0)) {
        owns_walks = !__atomic_load_n(&walks.is_taken, __ATOMIC_RELAXED) &&
                     !__atomic_test_and_set(&walks.is_taken, __ATOMIC_RELAXED);
        return add_native_frames(pc, sp, fp_at, NULL);
    }
    uint16_t last = walks.last, index = walks.successor[last];
    if (!is_current(&walks.kept[index], pc, sp)) {
        index = is_current(&walks.kept[last], pc, sp) ? last : keep_walk(pc, sp, fp_at);
        walks.successor[last] = index == last ? walks.successor[last] : index;
    }
    walks.last = index;
    return walks.kept[index].path;
}

static uint16_t add_python_frames(uint16_t site)
{
    RkPythonCursor frame = rk_python_frames_start();
    for (int depth = 0; site && depth < RK_SITE_PYTHON_FRAMES && rk_python_frames_step(&frame);
         depth++) {
        site = extend((Key){frame.code ^ (uint64_t)frame.check << 32, frame.offset, site},
                      RK_SITE_PYTHON, &frame);
    }
    return site;
}

__attribute__((noinline)) uint16_t rk_call_site(void)
{
    // The frame of a coroutine or a signal handler may be on another stack, of unknown size.
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (!paths.sites || !rk_thread_stack_holds(sp)) {
        return RK_NO_SITE;
    }
    uint16_t site = find_native_path((uintptr_t)__builtin_return_address(0), sp,
                                     (uintptr_t)__builtin_frame_address(0));
    if (paths.has_python) {
        site = add_python_frames(site);
    }
    if (site && has_uncaught_exception && has_uncaught_exception()) {
        site = extend((Key){.parent = site}, RK_SITE_UNWINDING, NULL);
    }
    return site;
}
