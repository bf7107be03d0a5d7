#include "node/runtimes/environment.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/module_cache.h"
#include "node/target/proc.h"

#include <string.h>

enum {
    MAX_VARIABLES = 1 << 16,
    MAX_ENVIRONMENT_BYTES = 8 << 20,
};

// Returns the address of the C library's `environ` if the file that @mapping shows defines it, or
// 0.
static uint64_t find_in_file(RkModuleCache *modules, const RkSnapshot *snapshot,
                             const RkMapping *mapping)
{
    uint64_t start;
    RkModule *module = rk_module_cache_locate(modules, snapshot, mapping->start, &start);
    uint64_t address = module ? rk_module_find_symbol(module, "__environ") : 0;
    return address ? address + mapping->start - start : 0;
}

// A program that uses `environ` itself may have a copy of it, which then is the one in use.
static uint64_t find_environ(const RkSnapshot *snapshot)
{
    g_autoptr(RkModuleCache) modules = rk_module_cache_new(NULL);
    uint64_t in_program = 0, in_libc = 0;
    RK_FOREACH_VALUE (const RkMapping, mapping, snapshot->maps->mappings) {
        if (!mapping->executable || !mapping->path) {
            continue;
        }
        if (!in_program && g_strcmp0(mapping->path, snapshot->executable) == 0) {
            in_program = find_in_file(modules, snapshot, mapping);
        } else if (!in_libc && rk_module_is_libc(rk_text_basename(mapping->path))) {
            in_libc = find_in_file(modules, snapshot, mapping);
        }
    }
    return in_program ? in_program : in_libc;
}

// Returns 0 if it cannot be read.
static uint64_t read_pointer(RkMemory *memory, uint64_t address)
{
    uint64_t pointer;
    return address && rk_memory_read_constant(memory, address, &pointer, sizeof pointer) ==
                          sizeof pointer
               ? pointer
               : 0;
}

// Appends the string at @address with its NUL, or nothing if its end cannot be found.
static void append_string(RkMemory *memory, uint64_t address, GString *text)
{
    size_t start = text->len, length;
    char part[256];
    while (text->len < MAX_ENVIRONMENT_BYTES &&
           (length = rk_memory_read_constant(memory, address, part, sizeof part)) > 0) {
        const char *end = memchr(part, '\0', length);
        g_string_append_len(text, part, end ? end + 1 - part : (gssize)length);
        if (end) {
            return;
        }
        address += length;
    }
    g_string_truncate(text, start);
}

// Reads at most the first @limit variables.
static GString *read_present(const RkSnapshot *snapshot, size_t limit)
{
    GString *text = g_string_new(NULL);
    uint64_t list = read_pointer(snapshot->memory, find_environ(snapshot)), entry;
    for (size_t i = 0;
         list && i < limit && (entry = read_pointer(snapshot->memory, list + i * sizeof entry));
         i++) {
        append_string(snapshot->memory, entry, text);
    }
    return text;
}

GBytes *rk_environment_read_present(const RkSnapshot *snapshot)
{
    return g_string_free_to_bytes(read_present(snapshot, MAX_VARIABLES));
}

// Returns how many variables the process started with, or MAX_VARIABLES if that is unknown. Its
// stack begins with argc, argv and envp, and a title leaves those lists as long as they were.
static size_t count_first_variables(pid_t tid, RkMemory *memory)
{
    RkProcStat stat;
    uint64_t argc = rk_proc_stat(tid, &stat) ? read_pointer(memory, stat.first_stack) : 0;
    if (argc == 0) {
        return MAX_VARIABLES;
    }
    uint64_t argv_end = stat.first_stack + (argc + 1) * sizeof argc;
    if (read_pointer(memory, argv_end) != 0) {
        return MAX_VARIABLES;
    }
    size_t count = 0;
    while (count < MAX_VARIABLES && read_pointer(memory, argv_end + (count + 1) * sizeof argc)) {
        count++;
    }
    return count ? count : MAX_VARIABLES;
}

// A title is padded with NULs or with spaces, which leaves strings that are no variables.
bool rk_environment_is_overwritten(GBytes *environment)
{
    size_t size;
    const char *text = g_bytes_get_data(environment, &size);
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = strnlen(text + at, size - at);
        if (!memchr(text + at, '=', length)) {
            return true;
        }
    }
    return false;
}

GBytes *rk_environment_read(pid_t tid)
{
    size_t length = 0;
    char *first = rk_proc_read(tid, "environ", &length);
    g_autoptr(GBytes) shown = g_bytes_new_take(first, first ? length : 0);
    if (!rk_environment_is_overwritten(shown)) {
        return g_steal_pointer(&shown);
    }
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(tid);
    // setenv() appends. What a process has added is often meant for its children, as RANK may be.
    GString *text = read_present(snapshot, count_first_variables(tid, snapshot->memory));
    return g_string_free_to_bytes(g_string_append_len(text, first, (gssize)length));
}
