#include "rank/preload/next_program.h"

#include "rank/preload/early_text.h"
#include "rank/preload/join.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

enum {
    MAX_INTERPRETERS = 4, // The kernel's limit for scripts that interpret scripts.
    HEAD_BYTES = 256,     // And for a script's first line.
    MAX_SEGMENTS = 32,
};

// The linker's name for this library's own header.
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static bool is_executable(const char *path, struct stat *file)
{
    return syscall(SYS_newfstatat, AT_FDCWD, path, file, 0) == 0 && S_ISREG(file->st_mode) &&
           syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

static bool gives_privileges(const char *path, const struct stat *file)
{
    uid_t user = (uid_t)syscall(SYS_geteuid);
    return (file->st_mode & S_ISUID && file->st_uid != user) ||
           (file->st_mode & S_ISGID && file->st_gid != (gid_t)syscall(SYS_getegid)) ||
           (user != 0 && syscall(SYS_getxattr, path, "security.capability", NULL, 0L) > 0);
}

static RkProgramKind examine_elf(long fd, const ElfW(Ehdr) * header)
{
    if (header->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        header->e_machine != __ehdr_start.e_machine) {
        return RK_PROGRAM_FOREIGN;
    }
    ElfW(Phdr) segment;
    for (size_t i = 0; i < header->e_phnum && i < MAX_SEGMENTS; i++) {
        if (syscall(SYS_pread64, fd, &segment, sizeof segment,
                    header->e_phoff + i * sizeof segment) == sizeof segment &&
            segment.p_type == PT_INTERP) {
            return RK_PROGRAM_LOADS;
        }
    }
    return RK_PROGRAM_OTHER;
}

static RkProgramKind examine_file(const char *path, int depth)
{
    struct stat file;
    if (depth > MAX_INTERPRETERS || !is_executable(path, &file)) {
        return RK_PROGRAM_OTHER;
    }
    if (gives_privileges(path, &file)) {
        return RK_PROGRAM_PRIVILEGED;
    }
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return RK_PROGRAM_OTHER;
    }
    union {
        ElfW(Ehdr) elf;
        char text[HEAD_BYTES + 1];
    } head;
    long size = syscall(SYS_read, fd, head.text, HEAD_BYTES);
    head.text[size > 0 ? size : 0] = '\0';
    bool is_elf = size >= (long)sizeof head.elf && rk_early_after(head.text, ELFMAG);
    RkProgramKind kind = is_elf ? examine_elf(fd, &head.elf) : RK_PROGRAM_OTHER;
    syscall(SYS_close, fd);
    if (!rk_early_after(head.text, "#!")) {
        return kind;
    }
    char *interpreter = head.text + 2;
    while (*interpreter == ' ' || *interpreter == '\t') {
        interpreter++;
    }
    interpreter[rk_early_span(interpreter, " \t\n")] = '\0';
    return examine_file(interpreter, depth + 1);
}

RkProgramKind rk_next_program_examine(const char *file, bool searches_path)
{
    size_t length = rk_early_length(file);
    if (!searches_path || rk_early_span(file, "/") < length) {
        return examine_file(file, 0);
    }
    const char *folder = environ ? rk_variable_find(environ, "PATH=") : NULL;
    for (folder = folder ? folder : "/bin:/usr/bin"; length <= NAME_MAX; folder++) {
        size_t size = rk_early_span(folder, ":");
        if (size < PATH_MAX) {
            char path[size + length + sizeof "/"];
            rk_early_put(rk_early_put(rk_early_put_part(path, folder, size), size ? "/" : ""),
                         file);
            struct stat status;
            if (is_executable(path, &status)) {
                return examine_file(path, 0);
            }
        }
        if (!*(folder += size)) {
            break;
        }
    }
    return RK_PROGRAM_OTHER;
}
