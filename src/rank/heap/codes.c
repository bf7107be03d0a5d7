#include "rank/heap/codes.h"

#include "rank/heap/system.h"
#include "rank/preload/loaded_objects.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum {
    MAX_CODES = 1 << 17,
    INDEX_BITS = 18,
    TEXT_BYTES = 1 << 20,
    TEXT_INDEX_SLOTS = 1 << 14,
    MAX_FILES = 4096,
    MAX_PYTHON_TEXT_BYTES = 512,
};

#define PYTHON_KEY_BIT (UINT64_C(1) << 63)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static const char *const language_files[] = {
    "*/libc.so*",  "*/libc-2.*",  "*/ld-musl*",  "*/libpthread*",  "*/libstdc++*",
    "*/libc++*",   "*/libgcc_s*", "*/libgomp*",  "*/libgfortran*", "*/libifcore*",
    "*/libflang*", "*/libomp.*",  "*/libiomp5*", "*/librankle-*",  NULL};
static const char *const runtime_files[] = {
    "*/ld-linux*", "*/ld-2.*",      "*/libmpi.*",   "*/libmpi_*", "*/libmpich*", "*/libopen-*",
    "*/mca_*",     "*/libmca_*",    "*/libpmi*",    "*/libucp.*", "*/libucs.*",  "*/libuct*",
    "*/libucm.*",  "*/libfabric.*", "*/lib*-fi.so", NULL};
static const char *const package_files[] = {
    "/lib/*",          "/lib64/*",          "/usr/lib/*",    "/usr/lib64/*",  "*/site-packages/*",
    "*/lib-dynload/*", "*/dist-packages/*", "*/libpython3*", "*/bin/python*", NULL};

// Open MPI's PMPI_Finalize only jumps to the second.
static const char *const closing_functions[] = {"PMPI_Finalize", "ompi_mpi_finalize",
                                                "Py_FinalizeEx"};

RkHeapCode rk_heap_codes[MAX_CODES];
RkCodeTraits rk_heap_code_traits[MAX_CODES];
char rk_heap_texts[TEXT_BYTES];

static _Atomic uint32_t code_index[1 << INDEX_BITS], last_code;
static uint32_t text_index[TEXT_INDEX_SLOTS], n_texts, last_text_byte;

// A loaded file is known by its addresses, and by the loader's copy of its name.
typedef struct {
    uintptr_t bias;
    const char *name;
    uint32_t path;
    RkCodeOwner owner;
    bool is_loaded;
} File;

static File files[MAX_FILES];
static uint32_t n_files;

const char *rk_heap_program_path(void)
{
    static char path[PATH_MAX];
    if (!*path) {
        syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    }
    return path;
}

// Needs the lock. Returns the offset of @text, or 0 if there is no room for it.
static uint32_t add_text(const char *text)
{
    uint32_t slot = 0;
    size_t bytes = 1;
    for (const char *at = text; *at; at++, bytes++) {
        slot = 31 * slot + (unsigned char)*at;
    }
    for (slot %= TEXT_INDEX_SLOTS; text_index[slot]; slot = (slot + 1) % TEXT_INDEX_SLOTS) {
        if (strcmp(rk_heap_texts + text_index[slot], text) == 0) {
            return text_index[slot];
        }
    }
    if (2 * n_texts == TEXT_INDEX_SLOTS || bytes >= TEXT_BYTES - last_text_byte) {
        return 0;
    }
    n_texts++;
    text_index[slot] = last_text_byte + 1;
    memcpy(rk_heap_texts + text_index[slot], text, bytes);
    last_text_byte += bytes;
    return text_index[slot];
}

// Needs the lock. The loader keeps a relative name as it was given.
static uint32_t add_path(const char *name)
{
    static char path[2 * PATH_MAX];
    if (!*name || *name == '/' || strlen(name) >= PATH_MAX ||
        syscall(SYS_getcwd, path, PATH_MAX) <= 0) {
        return add_text(*name ? name : rk_heap_program_path());
    }
    size_t length = strlen(path);
    path[length] = '/';
    memcpy(path + length + 1, name, strlen(name) + 1);
    return add_text(path);
}

static RkCodeOwner find_owner(const char *path)
{
    return rk_heap_matches(path, language_files)  ? RK_CODE_OF_LANGUAGE
           : rk_heap_matches(path, runtime_files) ? RK_CODE_OF_RUNTIME
           : rk_heap_matches(path, package_files) ? RK_CODE_OF_PACKAGE
                                                  : RK_CODE_OF_USER;
}

// Needs the lock.
static File add_file(const struct dl_phdr_info *info)
{
    File *vacant = n_files < MAX_FILES ? &files[n_files] : NULL;
    for (File *file = files; file < files + n_files; file++) {
        if (file->name == info->dlpi_name && file->bias == info->dlpi_addr) {
            return *file;
        }
        vacant = file->name ? vacant : file;
    }
    if (!vacant) {
        return (File){0};
    }
    n_files += vacant == &files[n_files];
    uint32_t path = add_path(info->dlpi_name);
    *vacant =
        (File){info->dlpi_addr, info->dlpi_name, path, find_owner(rk_heap_texts + path), true};
    return *vacant;
}

static inline _Atomic uint32_t *find_slot(uint64_t key)
{
    uint32_t slot = key * GOLDEN_RATIO >> (64 - INDEX_BITS);
    while (code_index[slot] && rk_heap_code_traits[code_index[slot]].key != key) {
        slot = (slot + 1) % RK_COUNT_OF(code_index);
    }
    return &code_index[slot];
}

// Another thread may have just filled the empty slot with some other place.
static inline uint32_t find_code(uint64_t key)
{
    uint32_t number = *find_slot(key);
    return rk_heap_code_traits[number].key == key ? number : 0;
}

// Needs the lock.
static uint32_t add_code(RkHeapCode code, RkCodeTraits traits)
{
    _Atomic uint32_t *slot = find_slot(traits.key);
    if (!*slot && last_code < MAX_CODES - 1) {
        rk_heap_codes[last_code + 1] = code;
        rk_heap_code_traits[last_code + 1] = traits;
        *slot = ++last_code;
    }
    return *slot;
}

typedef struct {
    RkCodeTraits traits;
    uint32_t number;
} Search;

static bool is_in_function(const RkObject *object, uint64_t position, const char *name)
{
    const ElfW(Sym) *symbol = rk_object_find_symbol(object, name);
    return symbol && position - symbol->st_value < symbol->st_size;
}

static bool add_if_inside(const RkObject *object, void *data)
{
    Search *search = data;
    uintptr_t call = search->traits.key - 1;
    if (!rk_object_find_segment(object, PT_LOAD, call)) {
        return false;
    }
    RkHeapCode code = {call - object->info->dlpi_addr};
    for (size_t i = 0; i < RK_COUNT_OF(closing_functions); i++) {
        search->traits.is_closing |= is_in_function(object, code.position, closing_functions[i]);
    }
    search->traits.is_evaluator = is_in_function(object, code.position, "_PyEval_EvalFrameDefault");
    rk_heap_lock(RK_LOCK_CODES);
    File file = add_file(object->info);
    code.file = file.path;
    search->traits.owner = file.owner;
    search->number = add_code(code, search->traits);
    rk_heap_unlock(RK_LOCK_CODES);
    return true;
}

__attribute__((noinline)) static uint32_t add_native(uintptr_t return_address)
{
    if (last_code == MAX_CODES - 1) {
        return 0;
    }
    rk_heap_hold_off_forks();
    Search search = {{return_address, rk_frame_rule_find(return_address)}};
    bool is_in_file = rk_objects_visit(add_if_inside, &search);
    rk_heap_allow_forks();
    if (!is_in_file) {
        rk_heap_lock(RK_LOCK_CODES);
        search.number = add_code((RkHeapCode){0}, search.traits);
        rk_heap_unlock(RK_LOCK_CODES);
    }
    return search.number;
}

uint32_t rk_heap_code_of_native(uintptr_t return_address)
{
    uint32_t number = find_code(return_address);
    return __builtin_expect(number, 1) ? number : add_native(return_address);
}

uint32_t rk_heap_code_of_python(const RkPythonCursor *frame)
{
    uint64_t key = (frame->code * GOLDEN_RATIO + ((uint64_t)frame->check << 24) + frame->offset) |
                   PYTHON_KEY_BIT;
    uint32_t number = find_code(key);
    if (!number && last_code < MAX_CODES / 2) {
        char file[MAX_PYTHON_TEXT_BYTES], function[MAX_PYTHON_TEXT_BYTES];
        uint32_t line = rk_python_frames_describe(frame, file, function, sizeof file);
        rk_heap_lock(RK_LOCK_CODES);
        uint32_t name = add_text(function);
        number = name ? add_code((RkHeapCode){line, add_text(file), name}, (RkCodeTraits){key}) : 0;
        rk_heap_unlock(RK_LOCK_CODES);
    }
    return number;
}

static void forget_file(File *file)
{
    for (uint32_t i = 1; i <= last_code; i++) {
        if (rk_heap_codes[i].file == file->path && !rk_heap_codes[i].function) {
            rk_heap_code_traits[i].key = 0;
        }
    }
    *file = (File){0};
}

static int mark_loaded(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size, (void)data;
    for (File *file = files; file < files + n_files; file++) {
        file->is_loaded |= file->name == info->dlpi_name && file->bias == info->dlpi_addr;
    }
    return 0;
}

// The loader's lock comes before ours, so ours is taken inside a walk. Walks may be nested.
static int compare_files(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size, (void)data;
    rk_heap_lock(RK_LOCK_CODES);
    for (File *file = files; file < files + n_files; file++) {
        file->is_loaded = false;
    }
    dl_iterate_phdr(mark_loaded, NULL);
    for (File *file = files; file < files + n_files; file++) {
        if (file->name && !file->is_loaded) {
            forget_file(file);
        }
    }
    rk_heap_unlock(RK_LOCK_CODES);
    return 1;
}

void rk_heap_codes_forget_unloaded(void)
{
    rk_heap_hold_off_forks();
    dl_iterate_phdr(compare_files, NULL);
    rk_heap_allow_forks();
}
