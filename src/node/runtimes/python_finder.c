#include "node/runtimes/python_finder.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/target/elf_handle.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DATA_BYTES = 1 << 26,
    MAX_INTERPRETER_ID = 1 << 20,
};

// Addresses are the file's own.
typedef struct {
    bool is_python;
    uint64_t runtime; // 0 until it is found.
    uint32_t minor;   // The same.
} Knowledge;

struct RkPythonFinder {
    RkModuleCache *modules;
    GHashTable *known; // From a module to its Knowledge.
};

// One copy of a module in a process.
typedef struct {
    RkMemory *memory;
    RkModule *module;
    uint64_t bias;
} Loaded;

RkPythonFinder *rk_python_finder_new(RkModuleCache *modules)
{
    RkPythonFinder *finder = g_new(RkPythonFinder, 1);
    *finder = (RkPythonFinder){modules, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return finder;
}

void rk_python_finder_free(RkPythonFinder *finder)
{
    g_hash_table_unref(finder->known);
    g_free(finder);
}

static Knowledge examine_file(RkModule *module)
{
    // Every CPython reads this environment variable, and hardly any other file contains its name.
    static const char mark[] = "PYTHONMALLOCSTATS";
    Elf *elf = rk_module_elf(module);
    GElf_Shdr header;
    if (gelf_getshdr(rk_elf_find_section(elf, ".PyRuntime"), &header)) {
        return (Knowledge){true, header.sh_addr};
    }
    Elf_Data *text = elf_rawdata(rk_elf_find_section(elf, ".rodata"), NULL);
    // An image from memory has no sections.
    if (text && text->d_buf && !memmem(text->d_buf, text->d_size, mark, sizeof mark)) {
        return (Knowledge){false};
    }
    uint64_t runtime = rk_module_find_symbol(module, "_PyRuntime");
    return (Knowledge){runtime || text, runtime};
}

// Returns the module's variables, and the file's @address of the first.
static GBytes *read_variables(const Loaded *loaded, uint64_t *address)
{
    uint64_t start = UINT64_MAX, end = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(rk_module_elf(loaded->module), i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W) {
            start = segment.p_vaddr & ~UINT64_C(7);
            end = segment.p_vaddr + segment.p_memsz;
        }
    }
    size_t size = end > start ? MIN(end - start, MAX_DATA_BYTES) : 0;
    void *data = g_malloc(size);
    *address = start;
    return g_bytes_new_take(
        data, rk_memory_read_constant(loaded->memory, start + loaded->bias, data, size));
}

// Before 3.11 only the text of sys.version tells, in a static buffer: "3.8.18 (default, ...".
static uint32_t find_version(const Loaded *loaded)
{
    uint64_t symbol = rk_module_find_symbol(loaded->module, "Py_Version"), start;
    uint32_t number;
    if (symbol && rk_module_read(loaded->module, symbol, &number, sizeof number)) {
        return number >> 16 & 0xff;
    }
    g_autoptr(GBytes) variables = read_variables(loaded, &start);
    size_t size;
    const char *data = g_bytes_get_data(variables, &size);
    g_autoptr(GRegex) regex =
        g_regex_new("\\x003\\.(\\d\\d?)\\.\\d+[a-z0-9+]* [(|]", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *minor =
        size && g_regex_match_full(regex, data, (gssize)size, 0, 0, &match, NULL)
            ? g_match_info_fetch(match, 1)
            : NULL;
    return minor ? strtoul(minor, NULL, 10) : 0;
}

static bool has_threads(RkHeap *heap, uint64_t interpreter)
{
    uint64_t thread = rk_heap_word(heap, interpreter + heap->layout.interp_threads);
    return thread && rk_heap_word(heap, thread + heap->layout.thread_interp) == interpreter;
}

// In _PyRuntime the newest and the first interpreter are followed by the next one's id.
static uint64_t search_for_runtime(const Loaded *loaded, const RkInterpreter *interpreter)
{
    uint64_t start;
    g_autoptr(RkHeap) heap = rk_heap_new(loaded->memory, interpreter);
    g_autoptr(GBytes) variables = read_variables(loaded, &start);
    size_t size;
    const uint64_t *words = g_bytes_get_data(variables, &size);
    for (size_t i = 0; i + 2 < size / sizeof *words; i++) {
        if (words[i] && words[i + 1] && words[i + 2] - 1 < MAX_INTERPRETER_ID &&
            (words[i] == words[i + 1] || words[i + 2] > 1) && has_threads(heap, words[i + 1]) &&
            has_threads(heap, words[i])) {
            return start + i * sizeof *words - heap->layout.runtime_interpreters;
        }
    }
    return 0;
}

static bool choose_layout(const Loaded *loaded, Knowledge *known, RkInterpreter *found)
{
    uint64_t table[RK_PYTHON_TABLE_WORDS] = {0};
    if (known->runtime) {
        rk_memory_read_constant(loaded->memory, known->runtime + loaded->bias, table, sizeof table);
    }
    uint32_t minor = rk_python_table_version(table);
    if (!minor) {
        minor = known->minor = known->minor ? known->minor : find_version(loaded);
    }
    bool has_layout = rk_python_layout_from_table(table, &found->layout) ||
                      rk_python_layout_from_version(minor, &found->layout);
    if (minor && (!has_layout || minor > RK_PYTHON_NEWEST)) {
        found->doubt = rk_text_intern_printf(
            "Rankle knows CPython 3.%d to 3.%d, but not this build of 3.%u, so Python's frames %s",
            RK_PYTHON_OLDEST, RK_PYTHON_NEWEST, minor, has_layout ? "may be wrong" : "are missing");
    }
    return has_layout;
}

static RkInterpreter examine(const Loaded *loaded, Knowledge *known)
{
    RkInterpreter found = {loaded->module, loaded->bias};
    if (!choose_layout(loaded, known, &found)) {
        return found;
    }
    if (!known->runtime) {
        known->runtime = search_for_runtime(loaded, &found);
    }
    // The library may be linked and never started, or mapped a second time.
    uint64_t runtime = known->runtime + loaded->bias, newest = 0;
    if (known->runtime) {
        rk_memory_read_constant(loaded->memory, runtime + found.layout.runtime_interpreters,
                                &newest, sizeof newest);
    }
    found.runtime = newest ? runtime : 0;
    return found;
}

RkInterpreter rk_python_finder_find(RkPythonFinder *finder, const RkSnapshot *snapshot)
{
    RkInterpreter found = {0};
    RK_FOREACH_VALUE (const RkMapping, mapping, snapshot->maps->mappings) {
        if (found.runtime || !mapping->executable || !mapping->path ||
            (g_strcmp0(mapping->path, snapshot->executable) != 0 &&
             !g_str_has_prefix(rk_text_basename(mapping->path), "libpython"))) {
            continue;
        }
        uint64_t address;
        RkModule *module =
            rk_module_cache_locate(finder->modules, snapshot, mapping->start, &address);
        Knowledge *known = g_hash_table_lookup(finder->known, module);
        if (module && !known) {
            known = g_new(Knowledge, 1);
            *known = examine_file(module);
            g_hash_table_insert(finder->known, module, known);
        }
        if (known && known->is_python) {
            found = examine(&(Loaded){snapshot->memory, module, mapping->start - address}, known);
        }
    }
    rk_memory_close(snapshot->memory);
    return found;
}
