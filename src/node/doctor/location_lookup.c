#include "node/doctor/location_lookup.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/doctor/file_kinds.h"
#include "node/doctor/loop_rows.h"
#include "node/symbols/names.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_SITES = 64,
};

typedef struct {
    const RkLocation *location;
    RkLocationLookup *lookup;
    const RkUnit *unit;  // The one being read.
    GArray *addresses;   // Those of the lookup's line.
    uint32_t next_start; // The first later line on which a function with code begins.
} Search;

// Tests whether @asked, a whole path or its last parts, names @path.
static bool ends_in(const char *path, const char *asked)
{
    if (!g_str_has_suffix(path, asked)) {
        return false;
    }
    size_t before = strlen(path) - strlen(asked);
    return before == 0 || (*asked != '/' && path[before - 1] == '/');
}

// Returns the full path if @name, from the unit's line table, is the file that is asked for.
static const char *match_file(const Search *search, const char *name)
{
    const char *asked = search->location->file;
    if (!name || !asked || !g_str_equal(rk_text_basename(name), rk_text_basename(asked))) {
        return NULL;
    }
    const char *path = rk_unit_resolve(search->unit, name);
    g_autofree char *real = *asked == '/' && !rk_path_hangs(path) && !rk_path_hangs(asked)
                                ? realpath(path, NULL)
                                : NULL,
                    *real_asked = real ? realpath(asked, NULL) : NULL;
    return ends_in(path, asked) || (real && g_strcmp0(real, real_asked) == 0) ? path : NULL;
}

static void take_row(Search *search, Dwarf_Line *entry, GHashTable *names)
{
    RkLocationLookup *lookup = search->lookup;
    const char *path = g_hash_table_lookup(names, dwarf_linesrc(entry, NULL, NULL));
    int line = 0;
    bool is_end = true, is_statement = false;
    Dwarf_Addr address = 0;
    dwarf_lineno(entry, &line);
    dwarf_lineendsequence(entry, &is_end);
    dwarf_lineaddr(entry, &address);
    dwarf_linebeginstatement(entry, &is_statement);
    Dwarf_Die unit = search->unit->die;
    // The rows of code that the linker has discarded begin at 0, outside the unit.
    if (!path || is_end || (uint32_t)line < search->location->line ||
        (!is_statement && (uint32_t)line != search->location->line) ||
        (lookup->line && (uint32_t)line > lookup->line) || dwarf_haspc(&unit, address) <= 0) {
        return;
    }
    if ((uint32_t)line != lookup->line) {
        g_array_set_size(search->addresses, 0);
    }
    lookup->line = line;
    lookup->file = path;
    lookup->optimisation = search->unit->optimisation;
    g_array_append_val(search->addresses, address);
}

// Returns whether the unit has the file at all.
static bool read_rows(Search *search)
{
    Dwarf_Die unit = search->unit->die;
    Dwarf_Files *files;
    Dwarf_Lines *lines;
    size_t n_files = 0, n_lines = 0;
    dwarf_getsrcfiles(&unit, &files, &n_files);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < n_files; i++) {
        const char *name = dwarf_filesrc(files, i, NULL, NULL), *path = match_file(search, name);
        if (path) {
            g_hash_table_insert(names, (gpointer)name, (gpointer)path);
            search->lookup->file = search->lookup->file ? search->lookup->file : path;
        }
    }
    if (g_hash_table_size(names) == 0 || dwarf_getsrclines(&unit, &lines, &n_lines) != 0) {
        return false;
    }
    for (size_t i = 0; i < n_lines; i++) {
        take_row(search, dwarf_onesrcline(lines, i), names);
    }
    return true;
}

// Notes where @function begins, if that is after the line asked for. A lambda, or a region that the
// compiler has outlined, counts as part of the function around it.
static int note_start(Dwarf_Die *function, void *data)
{
    Search *search = data;
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    bool is_lambda = g_strcmp0(dwarf_diename(function), "operator()") == 0 &&
                     (!symbol || g_str_has_prefix(symbol, "_ZZ"));
    int line;
    if (!is_lambda && !dwarf_hasattr_integrate(function, DW_AT_artificial) &&
        dwarf_decl_line(function, &line) == 0 && (uint32_t)line > search->location->line &&
        (uint32_t)line < search->next_start &&
        match_file(search, rk_debug_info_declaring_file(function))) {
        search->next_start = line;
    }
    return DWARF_CB_OK;
}

static int compare_addresses(gconstpointer a, gconstpointer b)
{
    return (*(const Dwarf_Addr *)a > *(const Dwarf_Addr *)b) -
           (*(const Dwarf_Addr *)a < *(const Dwarf_Addr *)b);
}

// Keeps the lowest of @addresses in each copy of the line, and finds the line's function. The
// innermost frame at an address may be a callee that was inlined into the line.
static void find_sites(RkBinary *binary, GArray *addresses, RkLocationLookup *lookup)
{
    const char *outermost = NULL;
    g_autoptr(GHashTable) copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_array_sort(addresses, compare_addresses);
    RK_FOREACH_VALUE (const Dwarf_Addr, address, addresses) {
        g_autoptr(GArray) frames = rk_frames_new();
        rk_debug_info_describe(binary->debug_info, *address, &(RkFrame){0}, frames);
        GString *callers = g_string_new(dwfl_module_addrname(binary->module, *address));
        RK_FOREACH_VALUE (const RkFrame, frame, frames) {
            if (frame->file == lookup->file && frame->line == lookup->line) {
                lookup->function = lookup->function ? lookup->function : frame->function;
                break;
            }
            outermost = outermost ? outermost : frame->function;
            g_string_append_printf(callers, " %u", frame->line);
        }
        if (g_hash_table_add(copies, g_string_free(callers, false))) {
            uint64_t site = *address;
            if (g_strcmp0(lookup->optimisation, "-O0") == 0) {
                site = rk_debug_info_rewind_inlined(
                    binary->debug_info, rk_loop_rows_find_statement(binary, addresses, site),
                    lookup->line);
            }
            lookup->is_misleading |= site != *address;
            g_array_append_val(lookup->sites, site);
        }
        if (lookup->sites->len == MAX_SITES) {
            break;
        }
    }
    lookup->function = lookup->function ? lookup->function : outermost;
}

static void find_line(RkBinary *binary, const RkLocation *location, RkLocationLookup *lookup)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(Dwarf_Addr));
    Search search = {location, lookup, .addresses = addresses, .next_start = UINT32_MAX};
    g_autoptr(GPtrArray) having = g_ptr_array_new();
    RK_FOREACH_VALUE (RkUnit, unit, binary->units) {
        search.unit = unit;
        if (read_rows(&search)) {
            g_ptr_array_add(having, unit);
        }
    }
    RK_FOREACH (RkUnit, unit, having) {
        search.unit = unit;
        if (lookup->line > location->line) {
            dwarf_getfuncs(&unit->functions, note_start, &search, 0);
        }
    }
    find_sites(binary, addresses, lookup);
    bool is_bare = g_ptr_array_find(binary->bare_files,
                                    rk_text_intern(rk_text_basename(location->file)), NULL);
    lookup->state = lookup->line == location->line                     ? RK_LOOKUP_EXACT
                    : lookup->line && lookup->line < search.next_start ? RK_LOOKUP_MOVED
                    : is_bare                                          ? RK_LOOKUP_BARE
                    : having->len                                      ? RK_LOOKUP_EMPTY
                                                                       : RK_LOOKUP_ABSENT;
}

// Tests whether the namespaces and classes around @function are those that @asked names, if any.
static bool is_in_scope(Dwarf_Die *function, const char *asked)
{
    Dwarf_Attribute attribute;
    Dwarf_Die declaration = *function, *scopes = NULL;
    if (!strstr(asked, "::")) {
        return true;
    }
    if (dwarf_attr_integrate(function, DW_AT_specification, &attribute)) {
        dwarf_formref_die(&attribute, &declaration);
    }
    g_autoptr(GString) name = g_string_new(rk_name_last(asked));
    // The first is the function itself, and the last its unit.
    for (int i = 1, count = dwarf_getscopes_die(&declaration, &scopes); i < count - 1; i++) {
        if (dwarf_diename(&scopes[i])) {
            g_string_prepend(g_string_prepend(name, "::"), dwarf_diename(&scopes[i]));
        }
    }
    free(scopes);
    return rk_name_ends_in(name->str, asked + (g_str_has_prefix(asked, "::") ? strlen("::") : 0));
}

static int note_inlined(Dwarf_Die *function, void *data)
{
    Search *search = data;
    int line = 0;
    if (!dwarf_func_inline(function) ||
        g_strcmp0(dwarf_diename(function), rk_name_last(search->location->function)) != 0 ||
        !is_in_scope(function, search->location->function)) {
        return DWARF_CB_OK;
    }
    const char *file = rk_debug_info_declaring_file(function);
    dwarf_decl_line(function, &line);
    search->lookup->state = RK_LOOKUP_EXACT;
    search->lookup->file = rk_unit_resolve(search->unit, file ? file : "");
    search->lookup->line = line;
    return DWARF_CB_ABORT;
}

static void find_function(RkBinary *binary, const RkLocation *location, RkLocationLookup *lookup)
{
    const char *dot = strrchr(location->function, '.'), // As in the names of Cython's functions.
        *last = dot ? dot + 1 : rk_name_last(location->function);
    lookup->function = location->function;
    for (int i = 0, count = dwfl_module_getsymtab(binary->module);
         i < count && lookup->state != RK_LOOKUP_EXACT; i++) {
        GElf_Sym symbol;
        const char *name = dwfl_module_getsym(binary->module, i, &symbol, NULL), *language;
        if (!name || symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) == STT_FILE ||
            !strstr(name, last + (*last == '~')) ||
            !rk_name_ends_in(rk_name_from_symbol(name, true, &language), location->function)) {
            continue;
        }
        g_autoptr(GArray) frames = rk_frames_new();
        lookup->state = RK_LOOKUP_BARE;
        lookup->alias = g_str_has_prefix(name, "__pyx_") ? rk_text_intern(name) : NULL;
        if (binary->debug_info &&
            rk_debug_info_describe(binary->debug_info, symbol.st_value, &(RkFrame){0}, frames) &&
            (lookup->file = rk_frames_at(frames, 0)->file)) {
            lookup->state = RK_LOOKUP_EXACT;
            lookup->line = rk_frames_at(frames, 0)->line;
        }
    }
    RK_FOREACH_VALUE (RkUnit, unit, binary->units) {
        if (lookup->state == RK_LOOKUP_ABSENT) {
            dwarf_getfuncs(&unit->functions, note_inlined, &(Search){location, lookup, unit}, 0);
        }
    }
}

static void lookup_free(gpointer lookup)
{
    g_array_unref(((RkLocationLookup *)lookup)->sites);
    g_free(lookup);
}

static const RkLocationLookup *find_as_spelt(RkBinary *binary, const RkLocation *location)
{
    if (!binary->lookups) {
        binary->lookups = g_hash_table_new_full(NULL, NULL, NULL, lookup_free);
    }
    const char *key = location->function
                          ? location->function
                          : rk_text_intern_printf("%s:%u", location->file, location->line);
    RkLocationLookup *lookup = g_hash_table_lookup(binary->lookups, key);
    if (!lookup) {
        lookup = g_new0(RkLocationLookup, 1);
        lookup->sites = g_array_new(false, false, sizeof(uint64_t));
        g_hash_table_insert(binary->lookups, (gpointer)key, lookup);
        (location->function ? find_function : find_line)(binary, location, lookup);
    }
    return lookup;
}

const RkLocationLookup *rk_location_look_up(RkBinary *binary, const RkLocation *location)
{
    const RkLocationLookup *lookup = find_as_spelt(binary, location);
    if (!location->function || lookup->state != RK_LOOKUP_ABSENT) {
        return lookup;
    }
    // Fortran ignores case, and its symbols are in lower case.
    g_autofree char *lower = g_ascii_strdown(location->function, -1);
    const RkLocationLookup *other =
        find_as_spelt(binary, &(RkLocation){.function = rk_text_intern(lower)});
    return rk_path_is_fortran(other->file) ? other : lookup;
}
