#include "node/doctor/ties.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/text.h"
#include "node/doctor/file_kinds.h"
#include "node/symbols/names.h"

#include <glob.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t size;
} Span;

typedef struct {
    const RkLocation *location;
    const char *name;    // The function, or the last parts of the file's path.
    GHashTable *records; // From a pattern for packages' lists of files to those that have the file.
} Search;

static Span find_section(const RkBinary *binary, const char *name)
{
    Elf *elf = dwfl_module_getelf(binary->module, &(Dwarf_Addr){0});
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const Elf_Data *data = gelf_getshdr(section, &header) &&
                                       g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0
                                   ? elf_rawdata(section, NULL)
                                   : NULL;
        if (data && data->d_buf) {
            return (Span){data->d_buf, data->d_size};
        }
    }
    return (Span){"", 0};
}

static const char *find_after(Span span, const char *after, const char *text)
{
    const char *from = after ? after + 1 : span.bytes;
    return memmem(from, span.bytes + span.size - from, text, strlen(text));
}

// Tests whether @text is in @span after one of the characters @before, and before one of @behind.
// Either may also be a zero byte. With @behind NULL anything may follow.
static bool has_word(Span span, const char *text, const char *before, const char *behind)
{
    for (const char *at = NULL; (at = find_after(span, at, text));) {
        const char *end = at + strlen(text);
        if ((at == span.bytes || strchr(before, at[-1])) &&
            (!behind || end == span.bytes + span.size || strchr(behind, *end))) {
            return true;
        }
    }
    return false;
}

// A plain word such as "update" is among the texts of any large library.
static bool is_distinctive(const char *name)
{
    return *name && strpbrk(name + 1, "_" G_CSET_DIGITS G_CSET_A_2_Z);
}

// A mangled name has each of its parts after that part's length.
static bool has_innermost_scope(const RkBinary *binary, const char *function)
{
    const char *last = rk_name_last(function);
    if (last == function) {
        return true;
    }
    g_autofree char *scopes = g_strndup(function, last - function - strlen("::"));
    const char *scope = rk_name_last(scopes);
    g_autofree char *mangled = g_strdup_printf("%zu%s", strlen(scope), scope);
    return !*scope || find_after(find_section(binary, ".dynstr"), NULL, mangled) ||
           find_after(find_section(binary, ".rodata"), NULL, mangled);
}

// Assertions and messages keep __FILE__, __PRETTY_FUNCTION__ and __func__, also in a stripped
// binary.
static bool is_mentioned(const Search *search, const RkBinary *binary)
{
    Span constants = find_section(binary, ".rodata");
    const char *function = search->location->function;
    if (!function) {
        return has_word(constants, search->name, "/\"", ":\"");
    }
    const char *last = rk_name_last(function);
    g_autofree char *signature = g_strconcat(function, "(", NULL);
    bool is_qualified = last != function;
    return ((is_qualified || is_distinctive(last)) &&
            has_word(constants, signature, ": *&", NULL)) ||
           (is_distinctive(last) && has_word(constants, last, "", "") &&
            has_innermost_scope(binary, function));
}

// A header is mostly named after its class, which a mangled name has with its length.
static size_t count_symbols(const Search *search, const RkBinary *binary)
{
    const char *name = rk_text_basename(search->name);
    int length = (int)strcspn(name, ".");
    g_autofree char *mangled = g_strdup_printf("%d%.*s", length, length, name);
    Span symbols = find_section(binary, ".dynstr");
    size_t count = 0;
    for (const char *at = NULL; (at = find_after(symbols, at, mangled));) {
        count++;
    }
    return count;
}

static Span span_of(GMappedFile *file)
{
    const char *bytes = g_mapped_file_get_contents(file);
    return (Span){bytes ? bytes : "", g_mapped_file_get_length(file)};
}

// Both conda's JSON and pip's CSV have each of a package's files as a relative path.
static bool lists(GMappedFile *record, const char *path)
{
    return has_word(span_of(record), path, "/\"\n", "\",");
}

// Returns the name of the first folder in which @record has a file called @name.
static char *find_folder(GMappedFile *record, const char *name)
{
    Span span = span_of(record);
    g_autofree char *last_part = g_strconcat("/", name, NULL);
    const char *end = find_after(span, NULL, last_part), *start = end;
    while (start && start > span.bytes && !strchr("/\"\n", start[-1])) {
        start--;
    }
    return end ? g_strndup(start, end - start) : NULL;
}

// A bare name such as common.h is in many packages, and so says nothing of any. One project that is
// split into several packages has its file in the same folder in each.
static bool is_ambiguous(const GPtrArray *records, const char *name)
{
    g_autofree char *first =
        records->len > 1 && !strchr(name, '/') ? find_folder(records->pdata[0], name) : NULL;
    for (size_t i = 1; first && i < records->len; i++) {
        g_autofree char *other = find_folder(records->pdata[i], name);
        if (g_strcmp0(first, other) != 0) {
            return true;
        }
    }
    return false;
}

static const GPtrArray *find_records(const Search *search, const char *root, const char *pattern)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (; *root; root++) {
        g_string_append_printf(escaped, "%s%c", strchr("*?[\\", *root) ? "\\" : "", *root);
    }
    g_string_append(escaped, pattern);
    GPtrArray *records = g_hash_table_lookup(search->records, escaped->str);
    if (records) {
        return records;
    }
    records = g_ptr_array_new_with_free_func((GDestroyNotify)g_mapped_file_unref);
    g_hash_table_insert(search->records, g_strdup(escaped->str), records);
    glob_t found = {0};
    if (!rk_path_hangs(escaped->str)) {
        glob(escaped->str, 0, NULL, &found);
    }
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autoptr(GMappedFile) record = rk_map_file(found.gl_pathv[i], NULL);
        if (record && lists(record, search->name)) {
            g_ptr_array_add(records, g_steal_pointer(&record));
        }
    }
    globfree(&found);
    return records;
}

static bool is_in_same_package(const Search *search, const RkBinary *binary)
{
    static const struct {
        const char *mark; // The lists' paths begin after this part of the binary's path.
        size_t n_kept;    // So many of the mark's characters are still part of the root.
        const char *pattern;
    } managers[] = {{"-packages/", sizeof "-packages/" - 1, "*.dist-info/RECORD"},
                    {"/lib/", 1, "conda-meta/*.json"}};
    bool is_listed = false;
    for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
        for (const char *at = binary->path; (at = strstr(at, managers[i].mark)); at++) {
            const char *relative = at + managers[i].n_kept;
            g_autofree char *root = g_strndup(binary->path, relative - binary->path);
            const GPtrArray *records = find_records(search, root, managers[i].pattern);
            if (is_ambiguous(records, search->name)) {
                return false;
            }
            RK_FOREACH (GMappedFile, record, records) {
                is_listed = is_listed || lists(record, relative);
            }
        }
    }
    return is_listed;
}

// Reading a large library takes a while, and a pending breakpoint is looked for at each load.
static RkCandidate read_candidate(const Search *search, RkBinary *binary)
{
    if (!binary->ties) {
        binary->ties = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    }
    RkCandidate *known = g_hash_table_lookup(binary->ties, search->name);
    if (!known) {
        bool is_file = !search->location->function;
        known = g_new0(RkCandidate, 1);
        known->binary = binary;
        known->tie = is_mentioned(search, binary)                    ? RK_TIE_MENTION
                     : is_file && is_in_same_package(search, binary) ? RK_TIE_PACKAGE
                                                                     : RK_TIE_NONE;
        known->n_symbols = known->tie && is_file ? count_symbols(search, binary) : 0;
        g_hash_table_insert(binary->ties, (gpointer)search->name, known);
    }
    return *known;
}

// The user's are the program, the libraries that are @built under the user's folder, and installed
// copies of those.
static bool is_users(const RkBinary *binary, bool is_program, const GPtrArray *built)
{
    RK_FOREACH (const RkBinary, other, built) {
        if (other->name == binary->name && !rk_binary_is_foreign(other)) {
            return true;
        }
    }
    return is_program && !rk_binary_is_foreign(binary);
}

static bool may_hide(const RkBinary *binary, const RkLocation *location)
{
    return binary->units->len == 0 && !rk_path_is_system_or_runtime(binary->path) &&
           (binary->is_stripped || !location->file || rk_path_is_header(location->file) ||
            binary->device.level != RK_DEVICE_CODE_ABSENT);
}

// A build has other folders than an installation, so of a long path only the end is the same.
static const char *choose_name(const RkLocation *location)
{
    if (location->function) {
        return rk_text_intern(location->function);
    }
    const char *name = rk_text_basename(location->file), *start = name;
    while (start > location->file && (start == name || start[-1] != '/')) {
        start--;
    }
    return rk_text_intern(rk_text_matches(start, "./* ../* /* include/* src/*") ? name : start);
}

static int compare_candidates(gconstpointer first, gconstpointer second)
{
    const RkCandidate *a = first, *b = second;
    int64_t order = a->tie != b->tie ? (int64_t)b->tie - a->tie
                    : a->n_symbols != b->n_symbols
                        ? (int64_t)(b->n_symbols - a->n_symbols)
                        : b->binary->file.st_size - a->binary->file.st_size;
    return (order > 0) - (order < 0);
}

GArray *rk_list_candidates(RkBinaryCache *binary_cache, const GPtrArray *binaries,
                           const RkLocation *location, const char *folder, uint32_t *n_untied)
{
    g_autoptr(GHashTable) records =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    Search search = {location, choose_name(location), records};
    GArray *candidates = g_array_new(false, false, sizeof(RkCandidate));
    RK_FOREACH (RkBinary, binary, binaries) {
        if (!*search.name || !may_hide(binary, location)) {
            continue;
        }
        RkCandidate candidate = read_candidate(&search, binary);
        if (!candidate.tie && is_users(binary, binary == binaries->pdata[0],
                                       rk_binary_cache_browse(binary_cache, folder))) {
            candidate.tie = RK_TIE_OWN;
        }
        g_array_append_vals(candidates, &candidate, candidate.tie != RK_TIE_NONE);
        *n_untied += candidate.tie == RK_TIE_NONE;
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}
