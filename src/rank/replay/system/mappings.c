#include "rank/replay/system/mappings.h"

#include "rank/replay/kernel.h"
#include "rank/replay/log_writer.h"
#include "rank/replay/system/call.h"
#include "rank/replay/system/stand_ins.h"
#include "rank/replay/system/transfers.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/shm.h>
#include <sys/stat.h>

enum {
    MAX_SHARED = 256,
    MAX_LOGGED = 1024,
    FIRST_KEPT_DESCRIPTOR = 512, // Above those that the program is likely to get.
};

typedef struct {
    char *start; // NULL if the entry is free.
    size_t size;
    off_t offset;
    int fd;
} Shared;

static Shared shared[MAX_SHARED];
static size_t n_shared; // Entries that have ever been used.

// Where the latest mappings begin whose contents are in the log.
static const void *logged[MAX_LOGGED];
static size_t n_logged;

static void *note_logged(void *start)
{
    logged[n_logged++ % MAX_LOGGED] = start;
    return start;
}

static const void **find_logged(const void *start)
{
    for (size_t i = 0; start && i < n_logged && i < MAX_LOGGED; i++) {
        if (logged[i] == start) {
            return &logged[i];
        }
    }
    return NULL;
}

static void note_shared(Shared mapping)
{
    size_t i = 0;
    while (i < n_shared && shared[i].start) {
        i++;
    }
    if (i < MAX_SHARED) {
        mapping.fd = (int)rk_kernel(SYS_fcntl, mapping.fd, F_DUPFD_CLOEXEC, FIRST_KEPT_DESCRIPTOR);
        shared[i] = mapping;
        n_shared += i == n_shared;
    }
}

static void write_back(const char *start, size_t size, bool forgets)
{
    for (Shared *mapping = shared; mapping < shared + n_shared; mapping++) {
        if (!mapping->start || (uintptr_t)mapping->start >= (uintptr_t)start + size ||
            (uintptr_t)mapping->start + mapping->size <= (uintptr_t)start) {
            continue;
        }
        // A mapping does not lengthen its file, but the stand-in of an old file begins empty.
        for (long done = 0, count = 1; count > 0; done += count) {
            count = rk_kernel(SYS_pwrite64, mapping->fd, mapping->start + done,
                              mapping->size - done, mapping->offset + done);
        }
        if (forgets) {
            rk_kernel(SYS_close, mapping->fd);
            mapping->start = NULL;
        }
    }
}

void rk_mappings_write_back(void)
{
    write_back(NULL, SIZE_MAX, false);
}

// The file is read, since touching the mapping could raise SIGBUS.
static void log_contents(const RkCall *call, int fd, off_t offset, size_t size)
{
    struct stat file = {0};
    rk_kernel(SYS_fstat, fd, &file);
    size = S_ISREG(file.st_mode) ? rk_count_filled(file.st_size - offset, size) : 0;
    char *room = rk_call_reserve(call, size);
    size_t done = 0;
    for (long count;
         room && done < size &&
         (count = rk_kernel(SYS_pread64, fd, room + done, size - done, offset + done)) > 0;) {
        done += count;
    }
    if (room) {
        rk_call_commit(call, 0, done);
    }
}

static void *replay_mapping(const RkCall *call, void *address, int protection, int flags, int fd,
                            off_t offset)
{
    size_t size = (size_t)call->number;
    rk_call_require(call, call->size <= size);
    void *start =
        RK_REAL(mmap)(address, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (flags & MAP_FIXED), -1, 0);
    if (start != MAP_FAILED) {
        memcpy(start, call->data, call->size);
        rk_kernel(SYS_mprotect, start, size, protection);
        if (flags & MAP_SHARED && rk_descriptor_is_stand_in(fd)) {
            note_shared((Shared){start, call->size, offset, fd});
        }
    }
    return start;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (flags & MAP_ANONYMOUS) {
        return RK_REAL(mmap)(address, size, protection, flags, fd, offset);
    }
    RkFileName file = rk_descriptor_name_with(fd, "byte", offset);
    RK_CALL(call, mmap, file.text, size);
    rk_read_refuse_in_thread(&call, fd);
    if (call.is_replayed) {
        return call.result < 0
                   ? MAP_FAILED
                   : note_logged(replay_mapping(&call, address, protection, flags, fd, offset));
    }
    void *start = RK_REAL(mmap)(address, size, protection, flags, fd, offset);
    if (start == MAP_FAILED) {
        rk_call_log(&call, -1, NULL, 0);
    } else if (call.is_recorded) {
        log_contents(&call, fd, offset, size);
        note_logged(start);
        // Writes to the file show also in a mapping that is only read.
        if (flags & MAP_SHARED && (rk_kernel(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDWR) {
            rk_log_name_limit(RK_LIMIT_SHARED_MEMORY, __func__);
        }
    }
    return start;
}

RK_ALIAS(mmap64, mmap);

RK_EXPORTED int munmap(void *start, size_t size)
{
    write_back(start, size, true);
    const void **entry = find_logged(start);
    if (entry) {
        *entry = NULL;
    }
    return RK_REAL(munmap)(start, size);
}

// The log has no more of a file than was mapped at first.
RK_EXPORTED void *mremap(void *start, size_t size, size_t new_size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (new_size > size && find_logged(start)) {
        rk_call_refuse(__func__, RK_LIMIT_CALL, RK_CALLER);
    }
    return RK_REAL(mremap)(start, size, new_size, flags, target);
}

RK_EXPORTED int msync(void *start, size_t size, int flags)
{
    write_back(start, size, false);
    return RK_REAL(msync)(start, size, flags);
}

RK_EXPORTED int shmget(key_t key, size_t size, int flags)
{
    rk_call_refuse(__func__, RK_LIMIT_SHARED_MEMORY, RK_CALLER);
    return RK_REAL(shmget)(key, size, flags);
}

RK_EXPORTED void *shmat(int id, const void *address, int flags)
{
    rk_call_refuse(__func__, RK_LIMIT_SHARED_MEMORY, RK_CALLER);
    return RK_REAL(shmat)(id, address, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
