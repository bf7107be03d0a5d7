#include "node/target/memory.h"

#include "common/base/scoped.h"
#include "node/target/served_pages.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

enum {
    MAX_LATE_PAGES = 16384,
};

typedef struct {
    uint64_t address;
    size_t size;
    GBytes *bytes;
} Segment;

struct RkMemory {
    pid_t tid;
    int fd;
    GArray *segments;
    bool sorted;
    GHashTable *late_pages; // From a page's address to its RK_PAGE_BYTES.
    size_t late_reads;
    RkServedPages *served; // May be NULL.
};

static void segment_clear(gpointer segment)
{
    g_bytes_unref(((Segment *)segment)->bytes);
}

RkMemory *rk_memory_new(pid_t tid)
{
    RkMemory *memory = g_new(RkMemory, 1);
    *memory = (RkMemory){
        .tid = tid,
        .fd = -1,
        .segments = g_array_new(false, false, sizeof(Segment)),
        .late_pages = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    g_array_set_clear_func(memory->segments, segment_clear);
    return memory;
}

void rk_memory_free(RkMemory *memory)
{
    if (memory) {
        rk_memory_close(memory);
        g_array_unref(memory->segments);
        g_hash_table_unref(memory->late_pages);
        rk_served_pages_free(memory->served);
        g_free(memory);
    }
}

RkMemory *rk_memory_new_mapped(pid_t tid, const RkMaps *maps)
{
    RkMemory *memory = rk_memory_new(tid);
    memory->served = rk_served_pages_new(tid, maps);
    return memory;
}

void rk_memory_close(RkMemory *memory)
{
    rk_close(&memory->fd);
}

void rk_memory_add(RkMemory *memory, uint64_t address, GBytes *bytes)
{
    Segment segment = {address, g_bytes_get_size(bytes), bytes};
    g_array_append_val(memory->segments, segment);
    memory->sorted = false;
}

static size_t read_live(RkMemory *memory, uint64_t address, void *buffer, size_t size)
{
    if (!memory->tid) {
        return 0;
    }
    if (memory->fd < 0) {
        g_autofree char *path = g_strdup_printf("/proc/%d/mem", memory->tid);
        memory->fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    size = memory->served ? rk_served_pages_limit(memory->served, address, size) : size;
    ssize_t got = pread(memory->fd, buffer, size, (off_t)address);
    return got > 0 ? got : 0;
}

void rk_memory_copy(RkMemory *memory, uint64_t address, size_t size)
{
    g_autofree void *buffer = g_malloc(size);
    size_t got = read_live(memory, address, buffer, size);
    if (got) {
        rk_memory_add(memory, address, g_bytes_new_take(g_steal_pointer(&buffer), got));
    }
}

void rk_memory_forget(RkMemory *memory, uint64_t address)
{
    GArray *segments = memory->segments;
    const Segment *last =
        segments->len ? &g_array_index(segments, Segment, segments->len - 1) : NULL;
    if (last && address - last->address < last->size) {
        g_array_remove_index(segments, segments->len - 1);
    }
}

static int compare_segments(gconstpointer a, gconstpointer b)
{
    const Segment *x = a, *y = b;
    return (x->address > y->address) - (x->address < y->address);
}

static const Segment *find_segment(RkMemory *memory, uint64_t address)
{
    if (!memory->sorted) {
        g_array_sort(memory->segments, compare_segments);
        memory->sorted = true;
    }
    const Segment *segments = (const Segment *)memory->segments->data;
    size_t low = 0, high = memory->segments->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (segments[middle].address <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low && address - segments[low - 1].address < segments[low - 1].size ? &segments[low - 1]
                                                                               : NULL;
}

static size_t read_copied(RkMemory *memory, uint64_t address, char *buffer, size_t size)
{
    size_t done = 0;
    for (const Segment *segment; done < size && (segment = find_segment(memory, address + done));) {
        size_t skip = address + done - segment->address;
        size_t part = MIN(size - done, segment->size - skip);
        memcpy(buffer + done, (const char *)g_bytes_get_data(segment->bytes, NULL) + skip, part);
        done += part;
    }
    return done;
}

static const char *find_late_page(RkMemory *memory, uint64_t address)
{
    char *page = g_hash_table_lookup(memory->late_pages, GSIZE_TO_POINTER(address));
    if (page || !memory->tid || g_hash_table_size(memory->late_pages) >= MAX_LATE_PAGES) {
        return page;
    }
    page = g_malloc(RK_PAGE_BYTES);
    if (read_live(memory, address, page, RK_PAGE_BYTES) != RK_PAGE_BYTES) {
        g_free(page);
        return NULL;
    }
    g_hash_table_insert(memory->late_pages, GSIZE_TO_POINTER(address), page);
    return page;
}

bool rk_memory_read(RkMemory *memory, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = read_copied(memory, address, buffer, size); done < size;) {
        size_t skip = (address + done) % RK_PAGE_BYTES,
               part = MIN(size - done, RK_PAGE_BYTES - skip);
        const char *page = find_late_page(memory, address + done - skip);
        if (!page) {
            return false;
        }
        memcpy((char *)buffer + done, page + skip, part);
        memory->late_reads++;
        done += part;
    }
    return true;
}

size_t rk_memory_read_constant(RkMemory *memory, uint64_t address, void *buffer, size_t size)
{
    return memory->tid ? read_live(memory, address, buffer, size)
                       : read_copied(memory, address, buffer, size);
}

size_t rk_memory_late_reads(const RkMemory *memory)
{
    return memory->late_reads;
}

void rk_memory_copy_late_pages(RkMemory *memory, const RkMemory *earlier)
{
    GHashTableIter pages;
    g_hash_table_iter_init(&pages, earlier->late_pages);
    for (gpointer address; g_hash_table_iter_next(&pages, &address, NULL);) {
        rk_memory_copy(memory, GPOINTER_TO_SIZE(address), RK_PAGE_BYTES);
    }
}

bool rk_memory_read_once(pid_t pid, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {GSIZE_TO_POINTER(address), size};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool rk_memory_write_once(pid_t pid, uint64_t address, const void *buffer, size_t size)
{
    struct iovec local = {(void *)buffer, size}, remote = {GSIZE_TO_POINTER(address), size};
    return process_vm_writev(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}
