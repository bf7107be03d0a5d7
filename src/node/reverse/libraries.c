#include "node/reverse/libraries.h"

#include "node/target/proc.h"

#include <inttypes.h>
#include <link.h>
#include <unistd.h>

enum {
    MAX_ITEMS = 1 << 14, // Of any list, which may be damaged.
};

static uint64_t find_dynamic_section(const RkCopy *copy)
{
    uint64_t headers = rk_proc_auxv(copy->pid, AT_PHDR), count = rk_proc_auxv(copy->pid, AT_PHNUM),
             bias = 0, section = 0;
    Elf64_Phdr header;
    for (uint64_t i = 0;
         i < count && rk_copy_read(copy, headers + i * sizeof header, &header, sizeof header);
         i++) {
        bias = header.p_type == PT_PHDR ? headers - header.p_vaddr : bias;
        section = header.p_type == PT_DYNAMIC ? header.p_vaddr : section;
    }
    return section ? section + bias : 0;
}

// Returns the address of the program's own link_map, or 0.
static uint64_t find_first_map(const RkCopy *copy)
{
    uint64_t section = find_dynamic_section(copy);
    Elf64_Dyn entry;
    struct r_debug debug;
    for (uint64_t i = 0;
         i < MAX_ITEMS && rk_copy_read(copy, section + i * sizeof entry, &entry, sizeof entry) &&
         entry.d_tag != DT_NULL;
         i++) {
        if (entry.d_tag == DT_DEBUG && rk_copy_read(copy, entry.d_un.d_ptr, &debug, sizeof debug)) {
            return (uintptr_t)debug.r_map;
        }
    }
    return 0;
}

// gdb's parser wants UTF-8, and gives back the bytes.
static void append_library(GString *xml, const RkCopy *copy, uint64_t address,
                           const struct link_map *map)
{
    char name[PATH_MAX] = {0};
    if (pread(copy->memory, name, sizeof name - 1, (off_t)map->l_name) > 0 && *name &&
        g_utf8_validate(name, -1, NULL)) {
        g_autofree char *escaped = g_markup_escape_text(name, -1);
        g_string_append_printf(xml,
                               "<library name='%s' lm='0x%" PRIx64 "' l_addr='0x%" PRIx64
                               "' l_ld='0x%" PRIxPTR "' lmid='0x0'/>",
                               escaped, address, map->l_addr, (uintptr_t)map->l_ld);
    }
}

char *rk_describe_libraries(const RkCopy *copy)
{
    uint64_t address = find_first_map(copy);
    GString *xml = g_string_new(NULL);
    g_string_printf(xml, "<library-list-svr4 version='1.0' main-lm='0x%" PRIx64 "'>", address);
    struct link_map map;
    for (size_t i = 0; i < MAX_ITEMS && address && rk_copy_read(copy, address, &map, sizeof map);
         i++, address = (uintptr_t)map.l_next) {
        if (i > 0) {
            append_library(xml, copy, address, &map);
        }
    }
    return g_string_free(g_string_append(xml, "</library-list-svr4>"), false);
}
