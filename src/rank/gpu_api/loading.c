#include "rank/gpu_api/loading.h"

#include "rank/gpu_api/blocks.h"
#include "rank/gpu_api/elf_file.h"
#include "rank/gpu_api/lock.h"
#include "rank/gpu_api/patches.h"
#include "rank/preload/loaded_objects.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

// How often the loader had added or removed an object when the modules were last listed.
static unsigned long n_changes;

// A quick test that spares most libraries the planner. The names of symbols and sections show a
// runtime; in a stripped file at least the dlopen() with which it loads the driver.
static bool may_hold_runtime(const RkElfFile *file)
{
    static const char *const signs[] = {"cudaMalloc", "hipMalloc", "dlopen", ".nvFatBinSegment"};
    for (size_t i = 0; i < file->n_sections; i++) {
        const char *names =
            file->sections[i].sh_type == SHT_STRTAB ? rk_elf_file_contents(file, i) : NULL;
        for (size_t j = 0; names && j < sizeof signs / sizeof *signs; j++) {
            if (memmem(names, file->sections[i].sh_size, signs[j], strlen(signs[j]) + 1)) {
                return true;
            }
        }
    }
    return file->n_sections == 0;
}

// The C library and ours have those names too, and the vDSO has no file.
static bool is_exempt(const RkModule *module)
{
    const char *slash = strrchr(module->name, '/'), *name = slash ? slash + 1 : module->name;
    return module->start == getauxval(AT_SYSINFO_EHDR) || strncmp(name, "libc.so", 7) == 0 ||
           strncmp(name, "libdl.so", 8) == 0 || strncmp(name, "librankle-", 10) == 0;
}

static void find_range(const struct dl_phdr_info *info, RkModule *module)
{
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_LOAD) {
            module->start = module->end ? module->start : module->bias + segment->p_vaddr;
            module->end = module->bias + segment->p_vaddr + segment->p_memsz;
        }
    }
}

static RkModule *add_module(const struct dl_phdr_info *info)
{
    RkModule *module = calloc(1, sizeof *module);
    char *name = strdup(info->dlpi_name);
    if (!module || !name) {
        free(module);
        free(name);
        return NULL;
    }
    char *path = realpath(*name ? name : "/proc/self/exe", NULL);
    module->name = name;
    module->path = path ? path : name;
    module->bias = info->dlpi_addr;
    module->is_loaded = true;
    module->first_listed = n_changes;
    find_range(info, module);
    RkElfFile file = rk_elf_file_open(module->path);
    module->file = file.status;
    bool is_examined = !is_exempt(module) && may_hold_runtime(&file);
    rk_elf_file_close(&file);
    if (is_examined) {
        rk_patches_apply(module);
    }
    rk_modules_add(module);
    return module;
}

static int list_object(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    RkModule *module = rk_modules_latest();
    while (module && !(module->is_loaded && module->bias == info->dlpi_addr &&
                       strcmp(module->name, info->dlpi_name) == 0 && rk_patches_hold(module))) {
        module = module->older;
    }
    module = module ? module : add_module(info);
    if (module) {
        module->last_listed = n_changes;
    }
    return 0;
}

static bool is_only_ours(const char *name, void *address)
{
    return rk_modules_is_ours(address) && rk_gpu_function_find(name) &&
           !rk_modules_find_export(name, NULL);
}

// A program may test a weak reference to see whether it has a runtime, and must not find us then.
static bool clear_weak_references(const RkObject *object, void *unused)
{
    (void)unused;
    const RkModule *module = rk_modules_find(object->symbols);
    if (module && module->first_listed == n_changes) {
        rk_object_clear_weak_references(object, is_only_ours);
    }
    return false;
}

// All this happens in the callback for the first object. glibc holds a recursive lock meanwhile,
// which keeps other threads out of here, and keeps them from unmapping a library.
static int list_objects(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    static unsigned long n_removals;
    if (n_changes == info->dlpi_adds + info->dlpi_subs) {
        return 1;
    }
    n_changes = info->dlpi_adds + info->dlpi_subs;
    dl_iterate_phdr(list_object, NULL);
    for (RkModule *module = rk_modules_latest(); module; module = module->older) {
        if (module->is_loaded && module->last_listed != n_changes) {
            module->is_loaded = false;
            rk_patches_release(module);
        }
        // A runtime may have been unloaded, and come back at another address.
        for (size_t i = 0; n_removals != info->dlpi_subs && i < RK_GPU_N_FUNCTIONS; i++) {
            if (module->targets[i]) {
                module->targets[i] = NULL;
            }
        }
    }
    n_removals = info->dlpi_subs;
    rk_objects_visit(clear_weak_references, NULL);
    return 1;
}

// There is no environment yet for the libraries that start before the C library.
void rk_loading_catch_up(void)
{
    int saved_errno = errno;
    if (rk_libc_is_glibc() && rk_journal_prepare()) {
        rk_patches_prepare();
        rk_gpu_hold_off_forks();
        dl_iterate_phdr(list_objects, NULL);
        rk_gpu_allow_forks();
    }
    errno = saved_errno;
}

// glibc's start files make each program and library call this, if it exists, before its own
// constructors. It is meant for gprof, and a program that is built with -pg has its own. Then a
// library that is loaded later is patched when dlsym() is called. Replacing dlopen() would be too
// late for the constructors, and would hide the caller, whose search path counts.
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void)
{
    rk_loading_catch_up();
}

static void finish(int status, void *unused)
{
    (void)status, (void)unused;
    rk_blocks_log_leaks();
    rk_journal_end();
}

static void start_child(void)
{
    rk_blocks_reset();
    rk_journal_reset();
    rk_gpu_unlock_in_child();
}

// Registered this early, finish() runs after the destructors of the program and all its libraries.
__attribute__((constructor)) static void start(void)
{
    if (rk_libc_is_glibc()) {
        rk_loading_catch_up();
        rk_sites_prepare();
        (void)pthread_atfork(rk_gpu_lock_before_fork, rk_gpu_unlock_in_parent, start_child);
        on_exit(finish, NULL);
    }
}
