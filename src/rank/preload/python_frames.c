#include "rank/preload/python_frames.h"

#include "common/rank_interface/python_layout.h"

#include <string.h>

#define OPTIONAL __attribute__((weak, visibility("default")))

// Each is NULL in a program without Python. None needs the GIL.
OPTIONAL void *PyGILState_GetThisThreadState(void);
OPTIONAL const char *Py_GetVersion(void);
OPTIONAL int is_finalizing(void) __asm__("Py_IsFinalizing");
OPTIONAL int is_finalizing_before_3_13(void) __asm__("_Py_IsFinalizing");
OPTIONAL int PyCode_Addr2Line(uintptr_t code, int offset);
OPTIONAL extern const uint64_t python_runtime[] __asm__("_PyRuntime");

enum {
    FIRST_SHIM_OWNER = 3, // From Python 3.12 on, such a frame stands for a call from C.
    MAX_CHARACTER_BYTES = 4,
};

static RkPythonLayout layout;

bool rk_python_frames_open(void)
{
    if (!PyGILState_GetThisThreadState || !Py_GetVersion || !PyCode_Addr2Line || !python_runtime) {
        return false;
    }
    const char *version = Py_GetVersion();
    uint32_t minor = 0;
    for (size_t i = 2; strncmp(version, "3.", 2) == 0 && version[i] >= '0' && version[i] <= '9';) {
        minor = 10 * minor + (version[i++] - '0');
    }
    // Where each thread has its own bytecode, PyCode_Addr2Line() may take a lock.
    return minor <= RK_PYTHON_NEWEST &&
           (rk_python_layout_from_version(minor, &layout) ||
            rk_python_layout_from_table(python_runtime, &layout)) &&
           !layout.code_copies;
}

static uint64_t word_at(uintptr_t address)
{
    return *(const uint64_t *)address;
}

// As Python shuts down it frees the state and the frames of its daemon threads, wherever they are.
static bool may_have_lost_frames(void)
{
    int (*test)(void) = is_finalizing ? is_finalizing : is_finalizing_before_3_13;
    return test && test() && gettid() != getpid();
}

RkPythonCursor rk_python_frames_start(void)
{
    uintptr_t state = may_have_lost_frames() ? 0 : (uintptr_t)PyGILState_GetThisThreadState();
    if (!state) {
        return (RkPythonCursor){0};
    }
    return (RkPythonCursor){
        word_at(layout.thread_frame ? state + layout.thread_frame
                                    : word_at(state + layout.thread_cframe) + layout.cframe_frame)};
}

static uint32_t read_offset(uintptr_t frame, uintptr_t code)
{
    if (layout.minor <= 10) {
        uint32_t last = *(const uint32_t *)(frame + layout.frame_instruction);
        return layout.minor == 10 ? 2 * last : last;
    }
    return word_at(frame + layout.frame_instruction) - (code + layout.code_instructions);
}

bool rk_python_frames_step(RkPythonCursor *cursor)
{
    uintptr_t frame = cursor->next;
    while (frame && layout.minor >= 12 &&
           *(const uint8_t *)(frame + layout.frame_owner) >= FIRST_SHIM_OWNER) {
        frame = word_at(frame + layout.frame_previous);
    }
    if (!frame) {
        return false;
    }
    // From 3.14 on the lowest bits of the pointer are flags.
    uintptr_t code = word_at(frame + layout.frame_code) & ~(uintptr_t)3;
    *cursor = (RkPythonCursor){
        word_at(frame + layout.frame_previous), code, read_offset(frame, code),
        (uint32_t)(word_at(code + layout.code_file) * 31 + word_at(code + layout.code_lines))};
    return true;
}

static size_t encode(uint32_t character, char *text)
{
    size_t bytes = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = bytes; i-- > 1; character >>= 6) {
        text[i] = (char)(0x80 | (character & 0x3f));
    }
    text[0] = (char)(bytes == 1 ? character : 0xff00 >> bytes | character);
    return bytes;
}

// A compact str has its length, its hash and its state after the header, and then its characters.
static void copy_string(uintptr_t object, char *text, size_t size)
{
    uintptr_t members = object + layout.header;
    uint32_t state = (uint32_t)word_at(members + 2 * sizeof(uint64_t)) >> layout.str_kind_shift;
    size_t width = state & 7, used = 0;
    bool is_compact = state >> 3 & 1, is_ascii = state >> 4 & 1;
    size_t words = layout.minor >= 12 ? (is_ascii ? 3 : 5) : (is_ascii ? 4 : 7);
    const char *units = (const char *)(members + words * sizeof(uint64_t));
    for (size_t i = 0; is_compact && width <= sizeof(uint32_t) && i < word_at(members) &&
                       used + MAX_CHARACTER_BYTES < size;
         i++) {
        uint32_t character = 0;
        memcpy(&character, units + i * width, width);
        used += encode(character, text + used);
    }
    text[used] = '\0';
}

uint32_t rk_python_frames_describe(const RkPythonCursor *cursor, char *file, char *function,
                                   size_t size)
{
    copy_string(word_at(cursor->code + layout.code_file), file, size);
    copy_string(word_at(cursor->code + layout.code_name), function, size);
    int line = PyCode_Addr2Line(cursor->code, (int)cursor->offset);
    return line > 0 ? line : 0;
}
