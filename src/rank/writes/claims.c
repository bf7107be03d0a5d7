// The C library's functions for paths are the ones that are wrapped, so this file makes system
// calls.
#include "rank/writes/claims.h"

#include "common/rank_interface/file_claims.h"
#include "common/rank_interface/write_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_COPY_BYTES = 1 << 30,
    SUFFIX_BYTES = 32,
    TEXT_BYTES = RK_CLAIM_PATH_BYTES + SUFFIX_BYTES,
    PAUSE_US = 2000,
    MAX_PAUSES = 30000, // The rank that makes a copy may have been stopped meanwhile.
    NO_CLAIM = 0,
};

// A copy of RK_CLAIMS_VARIABLE, since the program may change its environment.
static struct {
    char run; // 0 if the runs have separate folders.
    int64_t start;
    char folder[RK_CLAIM_PATH_BYTES - SUFFIX_BYTES];
    size_t shared_length; // Of the start of that path which is the shared folder's, with its slash.
} settings;

// A file in the shared folder.
typedef struct {
    char path[RK_CLAIM_PATH_BYTES], claim[RK_CLAIM_PATH_BYTES];
    const char *relative, *copy;
} File;

__attribute__((constructor)) static void read_settings(void)
{
    const char *value = getenv(RK_CLAIMS_VARIABLE);
    const char *folder = value ? strchr(value, '/') : NULL;
    if (folder && folder > value + 2 && strlen(folder) < sizeof settings.folder) {
        for (const char *digit = value + 2; *digit >= '0' && *digit <= '9'; digit++) {
            settings.start = settings.start * 10 + (*digit - '0');
        }
        memcpy(settings.folder, folder, strlen(folder));
        settings.shared_length = strrchr(folder, '/') + 1 - folder;
        settings.run = *value;
    }
}

static bool look_at(const char *path, struct stat *status)
{
    return syscall(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW) == 0;
}

// Writes the absolute path, with no symbolic link among its folders, into @full.
static bool find_full_path(int folder, const char *path, char full[RK_CLAIM_PATH_BYTES])
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!*name || strlen(path) + 2 > RK_CLAIM_PATH_BYTES) {
        return false;
    }
    (void)snprintf(full, RK_CLAIM_PATH_BYTES, "%.*s.", (int)(name - path), path);
    long fd = syscall(SYS_openat, folder, full, O_PATH | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    char link[SUFFIX_BYTES];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", (int)fd);
    ssize_t length = readlink(link, full, RK_CLAIM_PATH_BYTES);
    syscall(SYS_close, fd);
    if (length <= 0 || length + strlen(name) + 2 > RK_CLAIM_PATH_BYTES) {
        return false;
    }
    (void)snprintf(full + length, RK_CLAIM_PATH_BYTES - length, "%s%s", length > 1 ? "/" : "",
                   name);
    return true;
}

// Caches, such as those in a home folder, are made to be shared, and the loader reads some of them.
static bool is_for_both_runs(const char *path, size_t shared_length)
{
    const char *below = path + shared_length - 1, *hidden = strstr(below, "/.");
    return (hidden && strchr(hidden + 1, '/')) || strstr(below, "/.rankle") ||
           strstr(below, "/__pycache__/");
}

// Waits for a pending claim. Returns its RkClaimOwner, or NO_CLAIM.
static int read_owner(const File *file)
{
    for (int i = 0; i < MAX_PAUSES; i++) {
        char owner;
        if (readlink(file->claim, &owner, 1) != 1) {
            return NO_CLAIM;
        }
        if (owner != RK_CLAIM_PENDING) {
            return owner;
        }
        usleep(PAUSE_US);
    }
    return RK_CLAIM_SHARED;
}

static bool write_claim(const File *file, const char *link, int owner, int64_t time)
{
    char text[TEXT_BYTES];
    (void)snprintf(text, sizeof text, "%c %lld %s", owner, (long long)time, file->relative);
    return syscall(SYS_symlinkat, text, AT_FDCWD, link) == 0;
}

// The copy has the file's times, by which Rankle later tells whether it has changed.
static bool make_copy(const File *file, const struct stat *status)
{
    long from = syscall(SYS_openat, AT_FDCWD, file->path, O_RDONLY | O_CLOEXEC);
    long to = syscall(SYS_openat, AT_FDCWD, file->copy, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    long count;
    do {
        count = syscall(SYS_sendfile, to, from, NULL, (size_t)MAX_COPY_BYTES);
    } while (count > 0 || (count < 0 && errno == EINTR));
    bool ok = count == 0 && syscall(SYS_fchmod, to, status->st_mode & ACCESSPERMS) == 0;
    syscall(SYS_close, from);
    // NFS reports a full disk, and sets the time, only when the file is closed.
    ok = syscall(SYS_close, to) == 0 && ok &&
         syscall(SYS_utimensat, AT_FDCWD, file->copy,
                 (struct timespec[]){status->st_atim, status->st_mtim}, 0) == 0;
    if (!ok) {
        syscall(SYS_unlinkat, AT_FDCWD, file->copy, 0);
    }
    return ok;
}

static void claim_with_copy(const File *file, const struct stat *status, RkFileUse use)
{
    if (write_claim(file, file->claim, RK_CLAIM_PENDING, RK_CLAIM_NO_FILE)) {
        char next[TEXT_BYTES];
        (void)snprintf(next, sizeof next, "%s.next", file->claim);
        bool is_linked = use == RK_FILE_REMOVE &&
                         syscall(SYS_linkat, AT_FDCWD, file->path, AT_FDCWD, file->copy, 0) == 0;
        int owner = is_linked || make_copy(file, status) ? settings.run : RK_CLAIM_SHARED;
        if (!write_claim(file, next, owner, rk_write_log_time(status)) ||
            syscall(SYS_renameat, AT_FDCWD, next, AT_FDCWD, file->claim) != 0) {
            syscall(SYS_unlinkat, AT_FDCWD, file->claim, 0);
        }
    }
}

// A copy on another file system could not be renamed, by the program or by Rankle.
static bool is_beside_claims(const File *file)
{
    char parent[RK_CLAIM_PATH_BYTES];
    (void)snprintf(parent, sizeof parent, "%.*s/", (int)(strrchr(file->path, '/') - file->path),
                   file->path);
    struct stat ours, theirs;
    return look_at(parent, &ours) && look_at(settings.folder, &theirs) &&
           ours.st_dev == theirs.st_dev && syscall(SYS_faccessat, AT_FDCWD, parent, W_OK) == 0;
}

// Another process may be first. A new file without a claim comes from a call that is not wrapped,
// such as mkstemp(), and there is nothing older to keep.
static void try_to_claim(const File *file, RkFileUse use)
{
    struct stat status;
    if (!is_beside_claims(file)) {
        return;
    }
    if (!look_at(file->path, &status)) {
        if (use >= RK_FILE_CREATE) {
            write_claim(file, file->claim, settings.run, RK_CLAIM_NO_FILE);
        }
    } else if (!S_ISREG(status.st_mode) || rk_write_log_time(&status) > settings.start) {
        return;
    } else if (status.st_size <= MAX_COPY_BYTES) {
        claim_with_copy(file, &status, use);
    } else if (use == RK_FILE_EMPTY) {
        write_claim(file, file->claim, settings.run, RK_CLAIM_NO_FILE);
    }
}

static bool needs_copy(int folder, const char *path, RkFileUse use, char *copy)
{
    File file;
    if (!find_full_path(folder, path, file.path) ||
        strncmp(file.path, settings.folder, settings.shared_length) != 0 ||
        is_for_both_runs(file.path, settings.shared_length)) {
        return false;
    }
    file.relative = file.path + settings.shared_length;
    file.copy = copy;
    unsigned long long hash = rk_path_hash(file.relative, 0);
    (void)snprintf(file.claim, sizeof file.claim, "%s/%016llx", settings.folder, hash);
    (void)snprintf(copy, RK_CLAIM_PATH_BYTES, "%s/%016llx" RK_CLAIM_COPY_SUFFIX, settings.folder,
                   hash);
    int owner = read_owner(&file);
    if (owner == NO_CLAIM && use != RK_FILE_READ) {
        try_to_claim(&file, use);
        owner = read_owner(&file);
    }
    return owner == (settings.run == RK_CLAIM_RUN ? RK_CLAIM_AGAINST : RK_CLAIM_RUN);
}

const char *rk_claims_resolve(int folder, const char *path, RkFileUse use,
                              char copy[RK_CLAIM_PATH_BYTES])
{
    int saved_errno = errno;
    const char *resolved =
        settings.run && path && needs_copy(folder, path, use, copy) ? copy : path;
    errno = saved_errno;
    return resolved;
}
