#include "front_end/replay/confinement.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/replay/call_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// Landlock's interface, which older headers lack in part or as a whole. Its calls have the same
// numbers on all processors.
enum {
    CREATE_RULESET = 444,
    ADD_RULE = 445,
    RESTRICT_SELF = 446,
    ASK_VERSION = 1,
    PATH_BENEATH = 1,

    WRITE_FILE = 1 << 1,
    REMOVE_AND_MAKE = 0x1ff << 4, // Each kind of file has a bit.
    MAKE_DEVICE = 1 << 6 | 1 << 11,
    REFER = 1 << 13,
    TRUNCATE = 1 << 14,
    SCOPE_SIGNAL = 1 << 1,

    VERSION_WITH_REFER = 2,
    VERSION_WITH_TRUNCATE = 3,
    VERSION_WITH_SCOPES = 6,
};

typedef struct {
    uint64_t file_rights, network_rights, scopes;
} Ruleset;

typedef struct __attribute__((packed)) {
    uint64_t rights;
    int32_t fd;
} PathRule;

// Returns 0 if the kernel has no Landlock.
static int ask_landlock_version(void)
{
    long version = syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
    return version > 0 ? (int)version : 0;
}

bool rk_confinement_allows_a_folder(void)
{
    return ask_landlock_version() > 0;
}

static bool refuse(GError **error)
{
    return rk_fail(error, RK_ERROR_SYSTEM,
                   "the kernel will not confine the replay (%s), so that could change the original "
                   "run's files; replay where seccomp filters are allowed",
                   g_strerror(errno));
}

// A kernel that has filters gets as far as reading the filter.
bool rk_confinement_check(GError **error)
{
    return (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) != 0 && errno == EFAULT) ||
           refuse(error);
}

static bool allow(int ruleset, const char *path, uint64_t rights)
{
    rk_autofd int fd = open(path, O_PATH | O_CLOEXEC);
    return syscall(ADD_RULE, ruleset, PATH_BENEATH, &(PathRule){rights, fd}, 0) == 0;
}

static bool confine_writing(const char *folder, int version)
{
    Ruleset rules = {WRITE_FILE | REMOVE_AND_MAKE | (version >= VERSION_WITH_REFER ? REFER : 0) |
                         (version >= VERSION_WITH_TRUNCATE ? TRUNCATE : 0),
                     .scopes = version >= VERSION_WITH_SCOPES ? SCOPE_SIGNAL : 0};
    rk_autofd int ruleset = (int)syscall(CREATE_RULESET, &rules, sizeof rules, 0);
    return ruleset >= 0 && allow(ruleset, folder, rules.file_rights & ~(uint64_t)MAKE_DEVICE) &&
           allow(ruleset, "/dev/null", WRITE_FILE) && syscall(RESTRICT_SELF, ruleset, 0) == 0;
}

// Landlock has no say in what is open already.
static bool close_inherited_descriptors(void)
{
    g_autoptr(GDir) entries = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        int fd = (int)g_ascii_strtoll(name, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) {
            return false;
        }
    }
    return entries != NULL;
}

bool rk_confinement_enter(const char *folder, pid_t recorded_pid, GError **error)
{
    int version = ask_landlock_version();
    RkCallFilter filter = {.allows_writing = version > 0,
                           .allows_truncating = version >= VERSION_WITH_TRUNCATE,
                           .recorded_pid = recorded_pid};
    return (close_inherited_descriptors() && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            (version == 0 || confine_writing(folder, version)) &&
            rk_call_filter_install(&filter)) ||
           refuse(error);
}
