#include "rank/preload/call_sites.h"

#include "common/rank_interface/python_layout.h"
#include "rank/preload/frame_rules.h"

#include <errno.h>
#include <string.h>

#define OPTIONAL __attribute__((weak, visibility("default")))

// Each is NULL in a program without Python, or without C++. None needs the GIL.
OPTIONAL void *PyGILState_GetThisThreadState(void);
OPTIONAL const char *Py_GetVersion(void);
OPTIONAL extern const uint64_t python_runtime[] __asm__("_PyRuntime");
OPTIONAL bool has_uncaught_exception(void) __asm__("_ZSt18uncaught_exceptionv");

enum {
    BUCKET_BITS = 12,
    FIRST_SHIM_OWNER = 3, // From Python 3.12 on, such a frame stands for a call from C.
};

// The bits of a return address. AArch64 may sign it in the others.
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

// The private twin of a node, so that a program that overwrites the ledger cannot mislead the walk.
typedef struct {
    uint64_t address;
    uint32_t offset;
    uint16_t parent, next_in_bucket;
    RkFrameRule rule;
    uint32_t found_at;  // Where @address lay, from the innermost frame's end. 0 in a root.
    uint16_t successor; // The last other path that came after the one that ends here.
} Known;

static struct {
    RkLedgerSites *sites;
    RkPythonLayout python; // Its version is 0 if there is no Python that we know.
    bool is_adding;        // A spin lock, which is held for a few stores.
    uint32_t last;
    uint16_t buckets[1 << BUCKET_BITS];
    Known known[RK_LEDGER_SITE_NODES];
} paths;

static _Thread_local struct {
    uintptr_t low, high;
    bool is_sought;
    uint16_t last_path; // Of native frames.
} stack;

static void find_python(RkPythonLayout *layout)
{
    if (!PyGILState_GetThisThreadState || !Py_GetVersion || !python_runtime) {
        return;
    }
    const char *version = Py_GetVersion();
    uint32_t minor = 0;
    for (size_t i = 2; strncmp(version, "3.", 2) == 0 && version[i] >= '0' && version[i] <= '9';) {
        minor = 10 * minor + (version[i++] - '0');
    }
    bool is_known =
        minor <= RK_PYTHON_NEWEST && (rk_python_layout_from_version(minor, layout) ||
                                      rk_python_layout_from_table(python_runtime, layout));
    layout->minor = is_known ? layout->minor : 0;
}

void rk_call_sites_open(RkLedgerSites *sites)
{
    find_python(&paths.python);
    paths.sites = sites;
}

static void find_stack(void)
{
    int saved_errno = errno;
    pthread_attr_t attributes;
    void *low;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
            stack.low = (uintptr_t)low;
            stack.high = stack.low + size;
        }
        pthread_attr_destroy(&attributes);
    }
    stack.is_sought = true;
    errno = saved_errno;
}

static inline uint16_t *find_bucket(const RkSiteNode *node)
{
    uint64_t key = node->address + ((uint64_t)node->parent << 32) + node->offset;
    return &paths.buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static inline uint16_t find_node(const RkSiteNode *node)
{
    uint16_t number = __atomic_load_n(find_bucket(node), __ATOMIC_ACQUIRE);
    for (; number; number = paths.known[number].next_in_bucket) {
        const Known *known = &paths.known[number];
        if (known->address == node->address && known->parent == node->parent &&
            known->offset == node->offset) {
            break;
        }
    }
    return number;
}

// Two threads may add the same node. That only gives one path two numbers.
__attribute__((noinline)) static uint16_t add_node(RkSiteNode node)
{
    if (__atomic_load_n(&paths.last, __ATOMIC_RELAXED) == RK_LEDGER_SITE_NODES - 1) {
        return RK_NO_SITE;
    }
    RkFrameRule rule =
        node.kind == RK_SITE_NATIVE ? rk_frame_rule_find(node.address) : (RkFrameRule){0};
    if (__atomic_test_and_set(&paths.is_adding, __ATOMIC_ACQUIRE)) {
        return RK_NO_SITE;
    }
    uint16_t number = RK_NO_SITE, *bucket = find_bucket(&node);
    if (paths.last < RK_LEDGER_SITE_NODES - 1) {
        number = paths.last + 1;
        paths.known[number] = (Known){node.address, node.offset, node.parent, *bucket, rule};
        paths.sites->nodes[number] = node;
        __atomic_store_n(&paths.last, number, __ATOMIC_RELAXED);
        __atomic_store_n(&paths.sites->last, number, __ATOMIC_RELEASE);
        __atomic_store_n(bucket, number, __ATOMIC_RELEASE);
    }
    __atomic_clear(&paths.is_adding, __ATOMIC_RELEASE);
    return number;
}

static inline uint16_t extend(RkSiteNode node)
{
    uint16_t number = find_node(&node);
    return __builtin_expect(number, 1) ? number : add_node(node);
}

static inline uint64_t word_at(uintptr_t address)
{
    return *(const uint64_t *)address;
}

// Reads only between @sp and the end of the thread's stack, whatever the rules say.
static inline uint16_t add_native_frames(uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    uint16_t site = RK_NO_SITE;
    uintptr_t start = sp, found_at = 0;
    for (int depth = 0; depth < RK_SITE_NATIVE_FRAMES; depth++) {
        site = extend((RkSiteNode){pc & ADDRESS_MASK, .parent = site, .kind = RK_SITE_NATIVE});
        __atomic_store_n(&paths.known[site].found_at, found_at, __ATOMIC_RELAXED);
        const RkFrameRule *rule = &paths.known[site].rule;
        uintptr_t end = (rule->base == RK_BASE_FP ? fp : sp) + rule->size;
        if (rule->base == RK_BASE_UNKNOWN || end > stack.high || end <= sp ||
            end + rule->return_at < sp || end + rule->fp_at < sp) {
            break;
        }
        pc = word_at(end + rule->return_at);
        found_at = end + rule->return_at - start;
        fp = rule->fp_at ? word_at(end + rule->fp_at) : fp;
        sp = end;
    }
    return site;
}

// Tests whether all return addresses of @path are on the stack, where they were the last time.
static inline bool is_current(uint16_t path, uintptr_t pc, uintptr_t sp)
{
    uintptr_t room = stack.high - sp - sizeof(uint64_t);
    const Known *known = &paths.known[path];
    for (; known->parent; known = &paths.known[known->parent]) {
        uint32_t found_at = __atomic_load_n(&known->found_at, __ATOMIC_RELAXED);
        if (found_at > room || (word_at(sp + found_at) & ADDRESS_MASK) != known->address) {
            return false;
        }
    }
    return known->address == (pc & ADDRESS_MASK);
}

// Programs repeat their calls in the same order, and to check a guess is much faster than to walk.
static inline uint16_t find_native_path(uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    uint16_t last = stack.last_path;
    uint16_t path = __atomic_load_n(&paths.known[last].successor, __ATOMIC_RELAXED);
    if (!is_current(path, pc, sp)) {
        path = is_current(last, pc, sp) ? last : add_native_frames(pc, sp, fp);
        if (path != last) {
            __atomic_store_n(&paths.known[last].successor, path, __ATOMIC_RELAXED);
        }
    }
    return stack.last_path = path;
}

static uint32_t read_python_offset(uintptr_t frame, uintptr_t code)
{
    const RkPythonLayout *layout = &paths.python;
    if (layout->minor <= 10) {
        uint32_t last = *(const uint32_t *)(frame + layout->frame_instruction);
        return layout->minor == 10 ? 2 * last : last;
    }
    uintptr_t first = code + layout->code_instructions;
    if (layout->code_copies) {
        size_t copy = *(const uint32_t *)(frame + layout->frame_copy);
        first = word_at(word_at(code + layout->code_copies) + (1 + copy) * sizeof(uint64_t));
    }
    return word_at(frame + layout->frame_instruction) - first;
}

// A thread's own frames stand still while it is in a call, with the GIL or without.
static uint16_t add_python_frames(uint16_t site)
{
    const RkPythonLayout *layout = &paths.python;
    uintptr_t state = (uintptr_t)PyGILState_GetThisThreadState();
    if (!state) {
        return site;
    }
    uintptr_t frame = word_at(layout->thread_frame
                                  ? state + layout->thread_frame
                                  : word_at(state + layout->thread_cframe) + layout->cframe_frame);
    for (int depth = 0; site && frame && depth < RK_SITE_PYTHON_FRAMES; depth++) {
        if (layout->minor < 12 ||
            *(const uint8_t *)(frame + layout->frame_owner) < FIRST_SHIM_OWNER) {
            // From 3.14 on the lowest bits of the pointer are flags.
            uintptr_t code = word_at(frame + layout->frame_code) & ~(uintptr_t)3;
            site = extend((RkSiteNode){code, read_python_offset(frame, code),
                                       rk_site_check(word_at(code + layout->code_file),
                                                     word_at(code + layout->code_lines)),
                                       site, RK_SITE_PYTHON});
        }
        frame = word_at(frame + layout->frame_previous);
    }
    return site;
}

__attribute__((noinline)) uint16_t rk_call_site(void)
{
    if (__builtin_expect(!stack.is_sought, 0)) {
        find_stack();
    }
    // The frame of a coroutine or a signal handler may be on another stack, of unknown size.
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (!paths.sites || sp < stack.low || sp >= stack.high) {
        return RK_NO_SITE;
    }
    uint16_t site = find_native_path((uintptr_t)__builtin_return_address(0), sp,
                                     word_at((uintptr_t)__builtin_frame_address(0)));
    if (paths.python.minor) {
        site = add_python_frames(site);
    }
    if (site && has_uncaught_exception && has_uncaught_exception()) {
        site = extend((RkSiteNode){.parent = site, .kind = RK_SITE_UNWINDING});
    }
    return site;
}
