#include "node/target/maps.h"

#include "node/target/proc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

RkMaps *rk_maps_new(void)
{
    RkMaps *maps = g_new(RkMaps, 1);
    maps->mappings = g_array_new(false, false, sizeof(RkMapping));
    maps->paths = g_string_chunk_new(4096);
    return maps;
}

void rk_maps_free(RkMaps *maps)
{
    if (maps) {
        g_array_unref(maps->mappings);
        g_string_chunk_free(maps->paths);
        g_free(maps);
    }
}

static RkMapping *mapping_at(const RkMaps *maps, size_t index)
{
    return &g_array_index(maps->mappings, RkMapping, index);
}

bool rk_path_strip_deleted(char *path)
{
    static const char mark[] = " (deleted)";
    bool deleted = g_str_has_suffix(path, mark);
    if (deleted) {
        path[strlen(path) - strlen(mark)] = '\0';
    }
    return deleted;
}

void rk_maps_add(RkMaps *maps, const RkMapping *mapping)
{
    RkMapping copy = *mapping;
    const RkMapping *last = maps->mappings->len ? mapping_at(maps, maps->mappings->len - 1) : NULL;
    if (copy.path && last && last->path && g_str_equal(copy.path, last->path)) {
        copy.path = last->path;
    } else if (copy.path) {
        char *path = g_string_chunk_insert(maps->paths, copy.path);
        copy.deleted = rk_path_strip_deleted(path);
        copy.path = path;
    }
    g_array_append_val(maps->mappings, copy);
}

// Reads "START-END PERMS OFFSET MAJOR:MINOR INODE PATH". Not with sscanf, which would take most of
// the time that reading a rank takes.
static bool parse_line(char *line, RkMapping *mapping)
{
    char *at;
    mapping->start = strtoull(line, &at, 16);
    mapping->end = strtoull(at + (*at != '\0'), &at, 16);
    if (strnlen(at, 6) < 6) {
        return false;
    }
    mapping->executable = at[3] == 'x';
    bool is_read_only = at[1] == 'r' && at[2] != 'w' && at[4] == 'p';
    mapping->offset = strtoull(at + 5, &at, 16);
    unsigned major = strtoul(at, &at, 16), minor = strtoul(at + (*at != '\0'), &at, 16);
    mapping->device = makedev(major, minor);
    mapping->inode = strtoull(at, &at, 10);
    mapping->is_constant = is_read_only && mapping->inode;
    at += strspn(at, " ");
    mapping->path = *at ? at : NULL;
    return true;
}

// The kernel writes a line end in a path as \012, but does not escape a backslash.
static char *read_exact_path(pid_t pid, const RkMapping *mapping)
{
    if (!mapping->path || !strstr(mapping->path, "\\012")) {
        return NULL;
    }
    g_autofree char *link =
        g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    return rk_proc_read_link(pid, link);
}

RkMaps *rk_maps_read(pid_t pid)
{
    RkMaps *maps = rk_maps_new();
    g_autofree char *text = rk_proc_read(pid, "maps", NULL);
    for (char *rest = text; rest;) {
        RkMapping mapping = {0};
        if (parse_line(strsep(&rest, "\n"), &mapping)) {
            g_autofree char *exact = read_exact_path(pid, &mapping);
            mapping.path = exact ? exact : mapping.path;
            rk_maps_add(maps, &mapping);
        }
    }
    return maps;
}

static int compare_mappings(gconstpointer a, gconstpointer b)
{
    const RkMapping *x = a, *y = b;
    return (x->start > y->start) - (x->start < y->start);
}

void rk_maps_sort(RkMaps *maps)
{
    g_array_sort(maps->mappings, compare_mappings);
}

const RkMapping *rk_maps_find(const RkMaps *maps, uint64_t address)
{
    size_t low = 0, high = maps->mappings->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (mapping_at(maps, middle)->end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const RkMapping *mapping = low < maps->mappings->len ? mapping_at(maps, low) : NULL;
    return mapping && mapping->start <= address ? mapping : NULL;
}

bool rk_maps_has_code(const RkMaps *maps, uint64_t address)
{
    const RkMapping *mapping = rk_maps_find(maps, address);
    return mapping && mapping->executable;
}

const RkMapping *rk_maps_find_header(const RkMaps *maps, const RkMapping *mapping)
{
    const RkMapping *header = NULL;
    for (size_t i = mapping - mapping_at(maps, 0) + 1; i-- > 0;) {
        const RkMapping *other = mapping_at(maps, i);
        bool is_start = other->offset == 0 && other->inode == mapping->inode &&
                        g_strcmp0(other->path, mapping->path) == 0;
        // lld packs several segments into a file's first page; the lowest holds the header.
        if (header && (!is_start || other->end != header->start)) {
            break;
        }
        header = is_start ? other : NULL;
    }
    return header;
}
