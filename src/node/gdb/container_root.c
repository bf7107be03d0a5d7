#include "node/gdb/container_root.h"

#include "common/base/hung_files.h"
#include "common/base/rooted_path.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/inferior.h"
#include "node/gdb/gdb_state.h"
#include "node/launchers/launcher.h"
#include "node/symbols/kept_files.h"
#include "node/target/maps.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static int open_root(pid_t pid)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    return open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

// Returns 0 if the host has the same file as process @pid under the name @path.
static uint32_t hash_own_file(pid_t pid, const char *path)
{
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, path);
    g_autofree char *real = rk_path_hangs(inside) ? NULL : rk_path_resolve(inside);
    struct stat file;
    if (!rk_path_is_rooted(real) || stat(real, &file) != 0) {
        return 0;
    }
    g_autofree char *text = g_strdup_printf("%s %jd %jd.%ld", path, (intmax_t)file.st_size,
                                            (intmax_t)file.st_mtime, file.st_mtim.tv_nsec);
    return g_str_hash(text);
}

// One gdb has one root, and would put a breakpoint into a rank by another rank's library. Each rank
// has mounts of its own, so no device or inode shows that two have the same files.
static const char *describe_container(pid_t pid)
{
    if (!pid || !rk_proc_has_other_root(pid)) {
        return NULL;
    }
    uint64_t sum = 0; // It does not depend on the order in which the files were loaded.
    g_autoptr(RkMaps) maps = rk_maps_read(pid);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (mapping->executable && !mapping->deleted && mapping->path && *mapping->path == '/') {
            sum += hash_own_file(pid, mapping->path);
        }
    }
    g_autofree char *root = rk_proc_read_link(pid, "root"); // Only a chroot's has a name.
    size_t length = 0;
    char *text = rk_proc_read(pid, "environ", &length);
    g_autoptr(GBytes) environment = g_bytes_new_take(text, text ? length : 0);
    const char *image = rk_environment_get(environment, "SINGULARITY_CONTAINER");
    return rk_text_intern_printf("%" G_GUINT64_FORMAT " %s %s", sum, root ? root : "",
                                 image ? image : "");
}

// Without Rankle's library, gdb would follow a link in the container to one of the host's files.
static bool can_enter(const RkInstance *instance)
{
    return rk_gdb_loader_link(rk_gdb_state(instance)->gdb) != NULL;
}

void rk_container_root_adopt(RkInstance *instance, pid_t pid)
{
    RkGdbContainer *container = &rk_gdb_state(instance)->container;
    container->description = can_enter(instance) ? describe_container(pid) : NULL;
    if (!container->description || (container->root = open_root(pid)) < 0) {
        container->description = NULL;
        return;
    }
    container->pid = pid;
    g_autofree char *root = g_strdup_printf("/proc/%d/fd/%d", getpid(), container->root);
    g_autofree char *program = g_strconcat(root, instance->program, NULL);
    instance->program = rk_container_root_locate(program);
    rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-gdb-set sysroot %s", root);
}

bool rk_container_root_fits(const RkInstance *instance, const char *program, pid_t pid)
{
    const RkGdbState *state = rk_gdb_state(instance);
    return state->named_program == program &&
           state->container.description == (can_enter(instance) ? describe_container(pid) : NULL);
}

void rk_container_root_renew(RkInstance *instance)
{
    RkGdbContainer *container = &rk_gdb_state(instance)->container;
    const RkInferior *heir = NULL;
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        if (inferior->state < RK_ENDED && (!heir || inferior->pid == container->pid)) {
            heir = inferior;
        }
    }
    rk_autofd int root =
        container->description && heir && heir->pid != container->pid ? open_root(heir->pid) : -1;
    if (root >= 0 && dup3(root, container->root, O_CLOEXEC) >= 0) {
        container->pid = heir->pid;
    }
}

void rk_container_root_use_kept_files(RkInstance *instance, const char *core)
{
    g_autofree char *folder = rk_kept_files_find(core);
    if (!folder) {
        return;
    }
    RkGdb *gdb = rk_gdb_state(instance)->gdb;
    g_autofree char *root = g_build_filename(folder, RK_KEPT_BY_PATH, NULL),
                    *names = g_build_filename(folder, RK_KEPT_BY_NAME, NULL),
                    *program = g_build_filename(root, rk_gdb_state(instance)->named_program, NULL);
    // A line end in the folder's name would begin another command.
    if (!strpbrk(folder, "\r\n")) {
        rk_gdb_send(gdb, NULL, NULL, "-gdb-set sysroot %s", root);
        rk_gdb_send(gdb, NULL, NULL, "-gdb-set solib-search-path %s", names);
    }
    if (g_file_test(program, G_FILE_TEST_EXISTS)) {
        instance->program = rk_text_intern(program);
    }
}

const char *rk_container_root_locate(const char *name)
{
    g_autofree char *resolved = rk_path_is_rooted(name) ? rk_path_resolve(name) : NULL;
    return rk_text_intern(resolved ? resolved : name);
}
