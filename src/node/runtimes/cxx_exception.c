#include "node/runtimes/cxx_exception.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

// From the Itanium C++ ABI, whose header is C++.
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

enum {
    WORD = sizeof(uint64_t),
    HEADER_BYTES = 32,        // An _Unwind_Exception, which the thrown object follows.
    TYPE_BEFORE_OBJECT = 112, // __cxa_exception.exceptionType
    WHAT_SLOT = 2,            // In the vtable of std::exception, after the two destructors.
    MAX_BASES = 16,
    MAX_TLS_MODULES = 256,
    TLS_WORDS = 512,     // How much of a module's thread-local block is searched.
    PTHREAD_WORDS = 288, // glibc's struct pthread, which holds the values of the first keys.
    HANDLER_BYTES = 4096,
};

// Where each runtime has the _Unwind_Exception within its __cxa_exception, and the primary
// exception within a dependent one, which std::rethrow_exception() throws.
static const struct {
    uint64_t vendor; // The exception class without its last byte, which is 1 in a dependent one.
    size_t header, primary;
} runtimes[] = {
    {UINT64_C(0x474e5543432b2b00), 80, 0}, // "GNUCC++"
    {UINT64_C(0x434c4e47432b2b00), 96, 8}, // "CLNGC++"
};

// Returns the thrown object if @address is that of a __cxa_exception, else 0.
static uint64_t find_object(const RkProcessView *view, uint64_t address)
{
    if (address % WORD || !rk_maps_find(view->snapshot->maps, address)) {
        return 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
        uint64_t class = rk_process_view_word(view, address + runtimes[i].header);
        if (class == runtimes[i].vendor) {
            return address + runtimes[i].header + HEADER_BYTES;
        }
        if (class == runtimes[i].vendor + 1) {
            return rk_process_view_word(view, address + runtimes[i].primary);
        }
    }
    return 0;
}

static uint64_t search_block(const RkProcessView *view, uint64_t start, size_t n_words,
                             bool is_indirect)
{
    uint64_t words[TLS_WORDS], object = 0;
    size_t got = rk_memory_read_constant(view->snapshot->memory, start, words, n_words * WORD);
    for (size_t i = 0; i < got / WORD && !object; i++) {
        bool is_followed = is_indirect && words[i];
        object = find_object(view, is_followed ? rk_process_view_word(view, words[i]) : words[i]);
    }
    return object;
}

// An exception counts as caught when std::terminate() is called for it, and the thread's
// __cxa_eh_globals begins with the last one caught. No symbol names that structure. It is in a
// module's thread-local block, or else under a pthread key.
static uint64_t find_caught_object(const RkProcessView *view, uint64_t thread_pointer)
{
    uint64_t vector = rk_process_view_word(view, thread_pointer + WORD), object = 0;
    uint64_t n_modules = MIN(rk_process_view_word(view, vector - 2 * WORD), MAX_TLS_MODULES);
    for (uint64_t i = 1; i <= n_modules && !object; i++) {
        uint64_t block = rk_process_view_word(view, vector + i * 2 * WORD);
        // Blocks below the thread pointer end there at the latest.
        size_t n_words = MIN((thread_pointer - block) / WORD, TLS_WORDS);
        object = block && block != UINT64_MAX ? search_block(view, block, n_words, false) : 0;
    }
    return object ? object : search_block(view, thread_pointer, PTHREAD_WORDS, true);
}

static char *read_mangled_name(const RkProcessView *view, uint64_t type_info)
{
    return rk_process_view_string(view, rk_process_view_word(view, type_info + WORD));
}

static const char *name_type(const RkProcessView *view, uint64_t type_info)
{
    g_autofree char *mangled = read_mangled_name(view, type_info);
    // GCC marks the name of a type that is local to its file with a star.
    char *plain = mangled ? __cxa_demangle(mangled + (*mangled == '*'), NULL, NULL, NULL) : NULL;
    const char *name = rk_text_intern(plain);
    free(plain);
    return name;
}

// Returns the std::exception within @object, whose class has @type_info; or 0.
static uint64_t find_std_exception(const RkProcessView *view, uint64_t type_info, uint64_t object,
                                   unsigned *budget)
{
    g_autofree char *name = read_mangled_name(view, type_info);
    if (!name || *budget == 0 || g_str_equal(name, "St9exception")) {
        return name && *budget ? object : 0;
    }
    --*budget;
    uint64_t own_type = rk_process_view_word(view, rk_process_view_word(view, type_info) - WORD);
    g_autofree char *layout = read_mangled_name(view, own_type);
    uint64_t third = rk_process_view_word(view, type_info + 2 * WORD), found = 0;
    if (g_strcmp0(layout, "N10__cxxabiv120__si_class_type_infoE") == 0) {
        return find_std_exception(view, third, object, budget);
    }
    bool has_bases = g_strcmp0(layout, "N10__cxxabiv121__vmi_class_type_infoE") == 0;
    for (uint64_t i = 0; has_bases && i < MIN(third >> 32, MAX_BASES) && !found; i++) {
        uint64_t base = type_info + (3 + 2 * i) * WORD;
        int64_t flags = (int64_t)rk_process_view_word(view, base + WORD);
        uint64_t offset = (uint64_t)(flags >> 8);
        if (flags & 1) { // The offset of a virtual base is in the vtable.
            offset = rk_process_view_word(view, rk_process_view_word(view, object) + offset);
        }
        found = find_std_exception(view, rk_process_view_word(view, base), object + offset, budget);
    }
    return found;
}

// Returns the text that libstdc++'s handler has printed for what(), or 0.
static uint64_t find_printed_text(const RkProcessView *view, const GArray *frames)
{
    for (size_t i = 1; i < frames->len; i++) {
        const RkMachineFrame *frame = &g_array_index(frames, RkMachineFrame, i);
        if (rk_text_matches(rk_machine_frame_function(frame - 1), "abort __GI_abort") &&
            view->log.last_writer - frame->registers.pc + HANDLER_BYTES < 2 * HANDLER_BYTES) {
            return view->log.last_text;
        }
    }
    return 0;
}

// libc++abi's handler passes the type's name and what() to a variadic function, which saves its
// arguments side by side, and calls abort().
static uint64_t find_passed_text(const RkProcessView *view, const GArray *frames, const char *type)
{
    for (size_t i = 1; i < frames->len; i++) {
        const RkMachineFrame *frame = &g_array_index(frames, RkMachineFrame, i);
        if (!rk_text_matches(rk_machine_frame_function(frame - 1), "abort __GI_abort")) {
            continue;
        }
        uint64_t start;
        g_autoptr(GBytes) bytes = rk_process_view_read_frame(view, frames, i, &start);
        size_t size;
        const uint64_t *words = g_bytes_get_data(bytes, &size);
        for (size_t j = 1; j + 1 < size / WORD; j++) {
            g_autofree char *text = rk_process_view_string(view, words[j]);
            g_autofree char *before = rk_process_view_string(view, words[j - 1]);
            if (g_strcmp0(text, type) == 0 && g_strcmp0(before, "uncaught") == 0) {
                return words[j + 1];
            }
        }
    }
    return 0;
}

static uint64_t find_what(const RkProcessView *view, const GArray *frames, uint64_t exception,
                          const char *type)
{
    uint64_t vtable = rk_process_view_word(view, exception);
    const char *function =
        rk_process_view_name_function(view, rk_process_view_word(view, vtable + WHAT_SLOT * WORD));
    // In both libraries these classes have one member, which points to the text.
    if (rk_text_matches(function, "std::runtime_error::what std::logic_error::what")) {
        return rk_process_view_word(view, exception + WORD);
    }
    uint64_t text = find_printed_text(view, frames);
    return text ? text : find_passed_text(view, frames, type);
}

// A thrown string literal or std::string is its own message.
static uint64_t find_thrown_string(const RkProcessView *view, uint64_t object, const char *type)
{
    bool is_string = g_str_equal(type, "char const*") || g_str_equal(type, "char*") ||
                     g_str_has_prefix(type, "std::__cxx11::basic_string<char,");
    return is_string ? rk_process_view_word(view, object) : 0;
}

RkCxxException rk_cxx_exception_read(const RkProcessView *view, const RkThread *thread,
                                     const GArray *frames)
{
    uint64_t thread_pointer = thread->registers.thread_pointer;
    uint64_t object = thread_pointer ? find_caught_object(view, thread_pointer) : 0;
    uint64_t type_info = object ? rk_process_view_word(view, object - TYPE_BEFORE_OBJECT) : 0;
    const char *type = type_info ? name_type(view, type_info) : NULL;
    if (!type) {
        return (RkCxxException){0};
    }
    unsigned budget = 4 * MAX_BASES;
    uint64_t exception = find_std_exception(view, type_info, object, &budget);
    uint64_t text = exception ? find_what(view, frames, exception, type)
                              : find_thrown_string(view, object, type);
    g_autofree char *what = text ? rk_process_view_string(view, text) : NULL;
    return (RkCxxException){type, rk_text_intern(what)};
}
