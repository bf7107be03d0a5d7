#include "rank/replay/log_writer.h"

#include "rank/replay/kernel.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#ifdef __x86_64__
#define MACHINE EM_X86_64
#else
#define MACHINE EM_AARCH64
#endif

enum {
    STEP_BYTES = 64 << 10, // A multiple of every size of page.
    MAX_STEP_BYTES = 2 << 20,
    // The job needs the disk too, so recording leaves it a twentieth, up to this much.
    MAX_SPARE_BYTES = 256 << 20,
    SPARE_FRACTION = 20,
    MAX_LOGS_OF_RANK = 100000,
};

// The log is opened anew whenever it grows, since a program may close descriptors that it does not
// know. Only a window at its end is mapped, and the header.
static struct {
    char path[PATH_MAX];
    ino_t inode;
    uint64_t max_size;
    RkLogHeader *header;
    char *window;
    uint64_t window_start, file_size;
    uint64_t length, last_record;
} output;

static long open_again(void)
{
    long fd = rk_kernel(SYS_openat, AT_FDCWD, output.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    struct stat file = {0};
    if (fd >= 0 && (rk_kernel(SYS_fstat, fd, &file) < 0 || file.st_ino != output.inode)) {
        rk_kernel(SYS_close, fd);
        return -ENOENT;
    }
    return fd;
}

static bool leaves_enough_room(long fd, uint64_t more)
{
    struct statfs disk = {0};
    if (rk_kernel(SYS_fstatfs, fd, &disk) < 0 || disk.f_blocks == 0) {
        return true;
    }
    uint64_t spare = disk.f_blocks / SPARE_FRACTION * disk.f_bsize;
    return disk.f_bavail * disk.f_bsize >=
           more + (spare < MAX_SPARE_BYTES ? spare : MAX_SPARE_BYTES);
}

// A write to a mapped page that has no block raises SIGBUS when the disk is full, so each gets its
// block first. Returns 0 or a negative errno.
static long allocate(long fd, uint64_t from, uint64_t to)
{
    static char zeros[STEP_BYTES];
    struct rlimit limit = {RLIM_INFINITY};
    rk_kernel(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (to > limit.rlim_cur || !leaves_enough_room(fd, to - from)) {
        return -ENOSPC;
    }
    long result;
    do {
        result = rk_kernel(SYS_fallocate, fd, 0, from, to - from);
    } while (result == -EINTR);
    if (result != -EOPNOTSUPP) {
        return result;
    }
    for (; from<to; from += result> 0 ? result : 0) {
        result = rk_kernel(SYS_pwrite64, fd, zeros,
                           to - from < sizeof zeros ? to - from : sizeof zeros, from);
        if (result <= 0 && result != -EINTR) {
            return result < 0 ? result : -ENOSPC;
        }
    }
    return 0;
}

static void unmap_window(void)
{
    if (output.window) {
        rk_kernel(SYS_munmap, output.window, output.file_size - output.window_start);
    }
    output.window = NULL;
}

// The window takes in the last record, whose type may yet change.
static long map_window(long fd, uint64_t file_size)
{
    unmap_window();
    output.file_size = file_size;
    output.window_start = output.last_record / STEP_BYTES * STEP_BYTES;
    long address = rk_kernel(SYS_mmap, NULL, file_size - output.window_start,
                             PROT_READ | PROT_WRITE, MAP_SHARED, fd, output.window_start);
    if (address < 0) {
        return address;
    }
    output.window = (char *)address;
    // This is faster than a fault for each page, and fails where one of those would raise SIGBUS.
    uint64_t fresh = output.length / STEP_BYTES * STEP_BYTES;
    long result = rk_kernel(SYS_madvise, address + (fresh - output.window_start), file_size - fresh,
                            MADV_POPULATE_WRITE);
    return result == -EFAULT ? -ENOSPC : 0;
}

static bool grow(uint64_t needed)
{
    uint64_t step = output.length < MAX_STEP_BYTES ? output.length : MAX_STEP_BYTES;
    uint64_t size = (needed + step + STEP_BYTES - 1) / STEP_BYTES * STEP_BYTES;
    size = size < output.max_size ? size : output.max_size;
    if (needed > size) {
        rk_log_finish(RK_LOG_MAX_SIZE);
        return false;
    }
    long fd = open_again();
    long result = fd < 0 ? fd : allocate(fd, output.file_size, size);
    result = result < 0 ? result : map_window(fd, size);
    if (fd >= 0) {
        rk_kernel(SYS_close, fd);
    }
    if (result < 0) {
        bool is_full = result == -ENOSPC || result == -EDQUOT || result == -EFBIG;
        rk_log_finish(is_full ? RK_LOG_DISK_FULL : RK_LOG_WRITE_FAILED);
    }
    return result >= 0;
}

static RkLogRecord *next_record(void)
{
    return (RkLogRecord *)(output.window + (output.length - output.window_start));
}

static void set_length(uint64_t length)
{
    output.length = length;
    __atomic_store_n(&output.header->length, rk_log_seal_length(length), __ATOMIC_RELEASE);
}

void *rk_log_reserve(size_t size)
{
    uint64_t end = output.length + rk_log_record_span(size);
    return rk_replay.mode == RK_REPLAY_RECORDING && (end <= output.file_size || grow(end))
               ? next_record() + 1
               : NULL;
}

void rk_log_commit(uint32_t type, size_t size)
{
    if (rk_replay.mode != RK_REPLAY_RECORDING) {
        return;
    }
    RkLogRecord *record = next_record();
    *record =
        (RkLogRecord){type, rk_log_record_checksum(output.length, type, record + 1, size), size};
    output.last_record = output.length;
    set_length(output.length + rk_log_record_span(size));
}

bool rk_log_retype_last(uint32_t from, uint32_t to)
{
    if (rk_replay.mode != RK_REPLAY_RECORDING || output.last_record == output.length) {
        return false;
    }
    RkLogRecord *record =
        (RkLogRecord *)(output.window + (output.last_record - output.window_start));
    if (record->type != from) {
        return false;
    }
    typedef uint64_t __attribute__((may_alias)) TypeAndChecksum;
    uint64_t checksum = rk_log_record_checksum(output.last_record, to, record + 1, record->size);
    __atomic_store_n((TypeAndChecksum *)record, checksum << 32 | to, __ATOMIC_RELEASE);
    return true;
}

void rk_log_append(uint32_t type, const void *head, size_t head_size, const void *body,
                   size_t body_size)
{
    char *room = rk_log_reserve(head_size + body_size);
    if (room && head_size > 0) {
        memcpy(room, head, head_size);
    }
    if (room && body_size > 0) {
        memcpy(room + head_size, body, body_size);
    }
    rk_log_commit(type, head_size + body_size);
}

void rk_log_name_limit(RkLimitKind kind, const char *name)
{
    RkLogLimit limit = {kind};
    memcpy(limit.name, name ? name : "", name ? strnlen(name, sizeof limit.name - 1) : 0);
    limit.checksum = rk_log_checksum(kind, limit.name, sizeof limit.name);
    if (rk_replay.mode != RK_REPLAY_RECORDING) {
        return;
    }
    // A slot is claimed by its checksum, so that neither threads nor signal handlers need a lock.
    for (RkLogLimit *slot = output.header->limits; slot < output.header->limits + RK_LOG_MAX_LIMITS;
         slot++) {
        uint32_t found = __atomic_load_n(&slot->checksum, __ATOMIC_RELAXED);
        if (!found && __atomic_compare_exchange_n(&slot->checksum, &found, limit.checksum, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            memcpy(slot->name, limit.name, sizeof limit.name);
            __atomic_store_n(&slot->kind, kind, __ATOMIC_RELEASE);
            return;
        }
        if (found == limit.checksum) {
            return;
        }
    }
}

static long create_file(const char *folder)
{
    // On a host that does not share the folder, the log stays on that host.
    for (const char *end = folder; *end;) {
        end = strchrnul(end + 1, '/');
        (void)snprintf(output.path, sizeof output.path, "%.*s", (int)(end - folder), folder);
        rk_kernel(SYS_mkdirat, AT_FDCWD, output.path, S_IRWXU);
    }
    long fd = -EEXIST;
    for (unsigned number = 1; fd == -EEXIST && number <= MAX_LOGS_OF_RANK; number++) {
        int length = snprintf(output.path, sizeof output.path,
                              number == 1 ? "%s/rank-%u.log" : "%s/rank-%u.%u.log", folder,
                              rk_replay.rank, number);
        fd = length >= (int)sizeof output.path
                 ? -ENAMETOOLONG
                 : rk_kernel(SYS_openat, AT_FDCWD, output.path,
                             O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    }
    return fd;
}

void rk_log_create(const char *folder, uint64_t max_size)
{
    long fd = create_file(folder);
    if (fd < 0) {
        return;
    }
    struct stat file = {0};
    long address = rk_kernel(SYS_fstat, fd, &file) < 0 || allocate(fd, 0, RK_LOG_FIRST_RECORD) < 0
                       ? -1
                       : rk_kernel(SYS_mmap, NULL, RK_LOG_FIRST_RECORD, PROT_READ | PROT_WRITE,
                                   MAP_SHARED, fd, 0);
    rk_kernel(SYS_close, fd);
    if (address < 0) {
        rk_kernel(SYS_unlinkat, AT_FDCWD, output.path, 0);
        return;
    }
    RkLogHeader *header = output.header = (RkLogHeader *)address;
    output.inode = file.st_ino;
    output.max_size = max_size ? max_size : RK_LOG_LENGTH_MASK;
    output.file_size = output.last_record = RK_LOG_FIRST_RECORD;
    set_length(RK_LOG_FIRST_RECORD);
    memcpy(header->magic, RK_LOG_MAGIC, sizeof header->magic);
    header->version = RK_LOG_VERSION;
    header->machine = MACHINE;
    header->rank = rk_replay.rank;
    header->size = rk_replay.size;
    header->checksum = rk_log_checksum(0, header, offsetof(RkLogHeader, checksum));
    rk_replay.mode = RK_REPLAY_RECORDING;
}

void rk_log_abandon(void)
{
    rk_replay.mode = RK_REPLAY_OFF;
}

void rk_log_finish(RkLogEnd end)
{
    if (rk_replay.mode != RK_REPLAY_RECORDING) {
        return;
    }
    rk_replay.mode = RK_REPLAY_OFF;
    unmap_window();
    long fd = open_again();
    if (fd >= 0) {
        rk_kernel(SYS_ftruncate, fd, output.length);
        rk_kernel(SYS_close, fd);
    }
    output.header->end = end;
}
