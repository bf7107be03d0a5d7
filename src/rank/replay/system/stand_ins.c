#include "rank/replay/system/stand_ins.h"

#include "rank/replay/kernel.h"
#include "rank/replay/replay.h"
#include "rank/replay/start.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    MAX_DESCRIPTORS = 1 << 16,
    NAME_BYTES = 61,
};

typedef struct {
    bool is_logged, is_stand_in;
    // Fortran opens even its input for writing too. That should leave no empty file behind.
    bool is_dropped_if_empty;
    char name[NAME_BYTES];
} Descriptor;

static Descriptor descriptors[MAX_DESCRIPTORS];
static const char *changed_folder;

static Descriptor *find(int fd)
{
    return fd >= 0 && fd < MAX_DESCRIPTORS ? &descriptors[fd] : NULL;
}

static void join(char joined[PATH_MAX], const char *first, const char *middle, const char *last)
{
    int saved_errno = errno;
    if (snprintf(joined, PATH_MAX, "%s%s%s", first, middle, last) >= PATH_MAX) {
        joined[0] = '\0';
    }
    errno = saved_errno;
}

static void read_path(int fd, char path[PATH_MAX])
{
    char link[sizeof "/proc/self/fd/-2147483648"];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    long length = rk_kernel(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
}

size_t rk_path_resolve(int folder, const char *path, char absolute[PATH_MAX])
{
    char base[PATH_MAX] = "";
    if (path[0] == '/') {
        join(absolute, "", "", path);
    } else if (folder == AT_FDCWD && rk_replay.start) {
        join(absolute, changed_folder ? changed_folder : rk_replay_start_text(RK_START_FOLDER), "/",
             path);
    } else {
        if (folder == AT_FDCWD) {
            rk_kernel(SYS_getcwd, base, sizeof base);
        } else {
            read_path(folder, base);
        }
        join(absolute, base, "/", path);
    }
    return strlen(absolute) + 1;
}

void rk_stand_in_set_folder(const char *absolute)
{
    changed_folder = absolute;
}

// ".." goes no higher than the replay's folder, as it goes no higher than the root.
void rk_stand_in_locate(const char *absolute, char path[PATH_MAX])
{
    join(path, rk_replay.files, "", "");
    char *root = path + strlen(path), *end = root;
    for (size_t length; *(absolute += strspn(absolute, "/")); absolute += length) {
        length = strcspn(absolute, "/");
        if (length == 2 && strncmp(absolute, "..", 2) == 0) {
            end = end > root ? strrchr(root, '/') : root;
        } else if ((length != 1 || *absolute != '.') && end + length + 1 < path + PATH_MAX) {
            rk_kernel(SYS_mkdirat, AT_FDCWD, path, S_IRWXU);
            *end = '/';
            end = mempcpy(end + 1, absolute, length);
        }
        *end = '\0';
    }
}

// Returns the descriptor of the output that @path names, or -1.
static int find_output(const char *path)
{
    static const char *const names[] = {"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "/dev/tty",
                                        "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"};
    for (size_t i = 0; path && i < sizeof names / sizeof *names; i++) {
        if (strcmp(path, names[i]) == 0) {
            return i < 4 ? STDOUT_FILENO : STDERR_FILENO;
        }
    }
    return -1;
}

static bool is_device(const char *path)
{
    return strncmp(path, "/dev/", strlen("/dev/")) == 0 &&
           strncmp(path, "/dev/shm/", strlen("/dev/shm/")) != 0;
}

static long open_file(const char *absolute, int flags)
{
    char path[PATH_MAX];
    rk_stand_in_locate(absolute, path);
    int kept = flags & (O_ACCMODE | O_APPEND | O_CLOEXEC | O_TRUNC);
    return rk_kernel(SYS_openat, AT_FDCWD, path, kept | O_CREAT, S_IRUSR | S_IWUSR);
}

// Where the kernel cannot confine a process to a folder, it may open nothing for writing.
static long open_nothing(int flags)
{
    long fd = rk_kernel(SYS_openat, AT_FDCWD, "/dev/null", flags & (O_ACCMODE | O_CLOEXEC));
    return fd >= 0 ? fd : rk_kernel(SYS_memfd_create, "rankle-replay", 0);
}

int rk_stand_in_open(const char *absolute, int flags, int wanted)
{
    int output = find_output(absolute);
    bool is_file = absolute && (flags & O_ACCMODE) != O_RDONLY && !is_device(absolute);
    long fd = output >= 0 ? rk_kernel(SYS_dup, output) : is_file ? open_file(absolute, flags) : -1;
    is_file &= output < 0 && fd >= 0;
    fd = fd >= 0 ? fd : open_nothing(flags);
    long moved =
        fd >= 0 && fd < wanted
            ? rk_kernel(SYS_fcntl, fd, flags & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, wanted)
            : -1;
    if (moved >= 0) {
        rk_kernel(SYS_close, fd);
        fd = moved;
    }
    Descriptor *descriptor = find((int)fd);
    if (descriptor) {
        *descriptor = (Descriptor){.is_stand_in = is_file,
                                   .is_dropped_if_empty = is_file && !(flags & (O_TRUNC | O_EXCL))};
    }
    return fd < 0 ? -1 : (int)fd;
}

void rk_descriptor_note_open(int fd)
{
    if (find(fd)) {
        find(fd)->is_logged = true;
    }
}

void rk_descriptor_note_name(int fd, const char *path)
{
    if (find(fd) && path) {
        size_t size = strlen(path) + 1, kept = size < NAME_BYTES ? size : NAME_BYTES;
        memcpy(find(fd)->name, path + size - kept, kept);
    }
}

RkFileName rk_descriptor_name(int fd)
{
    RkFileName name = {""};
    if (find(fd)) {
        memcpy(name.text, find(fd)->name, NAME_BYTES);
    }
    return name;
}

RkFileName rk_descriptor_name_with(int fd, const char *detail, long long number)
{
    RkFileName name = rk_descriptor_name(fd);
    size_t length = strlen(name.text);
    (void)snprintf(name.text + length, sizeof name.text - length, "%s%s %lld", length ? ", " : "",
                   detail, number);
    return name;
}

bool rk_descriptor_is_logged(int fd)
{
    return fd == STDIN_FILENO || fd >= MAX_DESCRIPTORS || (find(fd) && find(fd)->is_logged);
}

void rk_descriptor_note_close(int fd)
{
    Descriptor *descriptor = find(fd);
    struct stat file = {0};
    if (descriptor && descriptor->is_dropped_if_empty && rk_kernel(SYS_fstat, fd, &file) == 0 &&
        file.st_size == 0) {
        char path[PATH_MAX];
        read_path(fd, path);
        rk_kernel(SYS_unlinkat, AT_FDCWD, path, 0);
    }
    // A program may close every possible descriptor, and that should not touch the whole table.
    if (descriptor && (descriptor->is_logged || descriptor->is_stand_in)) {
        *descriptor = (Descriptor){0};
    }
}

bool rk_descriptor_is_stand_in(int fd)
{
    return find(fd) && find(fd)->is_stand_in;
}

bool rk_descriptor_is_added(int fd)
{
    return rk_descriptor_is_stand_in(fd) && !rk_descriptor_is_logged(fd);
}
