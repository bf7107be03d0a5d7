#include "rank/preload/prints.h"

#include "rank/preload/next_function.h"

#include <stdarg.h>
#include <string.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED RkPrintLog rk_print_log;
static const FILE *last_stream;

enum {
    MAX_PIECE_BYTES = RK_PRINT_LOG_BYTES / 2,
};

// The variadic functions come first, with the numbers that their stubs have.
enum {
    PRINTF,
    PRINTF_CHK,
    FPRINTF,
    FPRINTF_CHK,
    VFPRINTF,
    VFPRINTF_CHK,
    PUTS,
    FWRITE,
    N_HOOKS,
};

static void *find_next(int hook)
{
    static const char names[N_HOOKS][16] = {"printf",        "__printf_chk", "fprintf",
                                            "__fprintf_chk", "vfprintf",     "__vfprintf_chk",
                                            "puts",          "fwrite"};
    static void *functions[N_HOOKS];
    return rk_next_get(&functions[hook], names[hook], NULL).address;
}

// Returns whether @stream is logged. Threads that print at once may garble the log, but stay in it.
static bool begin_print(const FILE *stream)
{
    if (stream != stdout && stream != stderr) {
        return false;
    }
    int64_t now_s = time(NULL);
    rk_print_log.count = now_s - rk_print_log.time_s > RK_PRINT_PAUSE_S ? 0 : rk_print_log.count;
    rk_print_log.time_s = now_s;
    last_stream = stream;
    return true;
}

__attribute__((noinline)) static void rk_prints_append(const char *bytes, size_t count)
{
    count = count < MAX_PIECE_BYTES ? count : MAX_PIECE_BYTES;
    size_t at = rk_print_log.count % RK_PRINT_LOG_BYTES, room = RK_PRINT_LOG_BYTES - at;
    rk_print_log.count += count;
    memcpy(rk_print_log.ring + at, bytes, count < room ? count : room);
    if (count > room) {
        memcpy(rk_print_log.ring, bytes + room, count - room);
    }
}

__attribute__((noinline)) void rk_prints_note_string(const FILE *stream, const char *text)
{
    if (text && begin_print(stream)) {
        rk_prints_append(text, strnlen(text, MAX_PIECE_BYTES));
    }
}

static void append_number(uint64_t value, bool is_long, bool is_signed)
{
    value = is_long ? value : is_signed ? (uint64_t)(int32_t)value : (uint32_t)value;
    bool is_negative = is_signed && (int64_t)value < 0;
    char digits[24], *end = digits + sizeof digits, *first = end;
    for (value = is_negative ? -value : value; value > 0 || first == end; value /= 10) {
        *--first = (char)('0' + value % 10);
    }
    first[-1] = '-';
    rk_prints_append(first - is_negative, end - first + is_negative);
}

// Logs the conversion at @percent. Returns the rest of the format, or NULL if the conversion has a
// form whose arguments cannot be told.
static const char *append_conversion(const char *percent, va_list *arguments)
{
    const char *size = percent + 1 + strspn(percent + 1, "-+ #'0123456789");
    size_t limit = *size == '.' ? 0 : MAX_PIECE_BYTES;
    for (size += *size == '.'; *size >= '0' && *size <= '9'; size++) {
        limit = limit < MAX_PIECE_BYTES ? 10 * limit + (*size - '0') : limit;
    }
    const char *letter = size + strspn(size, "hljzt");
    bool is_long = letter > size && *size != 'h';
    if (*letter == '%') {
        rk_prints_append("%", 1);
    } else if (*letter == 's' && !is_long) {
        const char *text = va_arg(*arguments, const char *);
        rk_prints_append(text ? text : "", text ? strnlen(text, limit) : 0);
    } else if (*letter && strchr("diu", *letter)) {
        append_number(va_arg(*arguments, uint64_t), is_long, *letter != 'u');
    } else if (*letter && strchr("aAeEfFgG", *letter)) {
        (void)va_arg(*arguments, double);
    } else if (*letter && strchr("coxXp", *letter)) {
        (void)va_arg(*arguments, uint64_t);
        rk_prints_append("?", 1);
    } else {
        return NULL;
    }
    return letter + 1;
}

// A program's results are mostly numbers on stdout. Those are not worth the time.
__attribute__((noinline, flatten)) static void
rk_prints_note_format(const FILE *stream, const char *format, va_list original)
{
    if (!format || !begin_print(stream)) {
        return;
    }
    va_list arguments;
    va_copy(arguments, original);
    const char *percent = stream == stderr || strstr(format, "%s") ? strchr(format, '%') : NULL;
    for (const char *rest; percent; percent = rest ? strchr(rest, '%') : NULL) {
        rk_prints_append(format, percent - format);
        rest = append_conversion(percent, &arguments);
        format = rest ? rest : percent;
    }
    rk_prints_append(format, strnlen(format, MAX_PIECE_BYTES));
    va_end(arguments);
}

static void rehearse(const FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    rk_prints_note_format(stream, format, arguments);
    va_end(arguments);
}

// The loader needs much stack to bind a function, so each that the hooks use is called once here.
void rk_prints_prepare(void)
{
    for (int hook = 0; hook < N_HOOKS; hook++) {
        find_next(hook);
    }
    rehearse(stdout, "%s\n", "");
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
EXPORTED int vfprintf(FILE *stream, const char *format, va_list arguments)
{
    rk_prints_note_format(stream, format, arguments);
    return ((__typeof__(vfprintf) *)find_next(VFPRINTF))(stream, format, arguments);
}

EXPORTED int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments);

int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments)
{
    rk_prints_note_format(stream, format, arguments);
    return ((__typeof__(__vfprintf_chk) *)find_next(VFPRINTF_CHK))(stream, flag, format, arguments);
}

EXPORTED int puts(const char *text)
{
    rk_prints_note_string(stdout, text);
    rk_prints_append("\n", 1);
    return ((__typeof__(puts) *)find_next(PUTS))(text);
}

// C++'s streams print with this.
EXPORTED size_t fwrite(const void *bytes, size_t size, size_t count, FILE *stream)
{
    if (size * count > 0 && begin_print(stream)) {
        rk_prints_append(bytes, size * count);
    }
    return ((__typeof__(fwrite) *)find_next(FWRITE))(bytes, size, count, stream);
}

// std::endl prints with putc(), which is too hot for a hook, and then flushes. std::cerr flushes
// after each piece, so there it is the second flush in a row that ends a line.
void rk_prints_note_flush(const FILE *stream)
{
    static uint64_t flushed_count;
    uint64_t count = rk_print_log.count;
    bool ends_line =
        stream == stdout ? last_stream == stdout : stream == stderr && flushed_count == count;
    if (ends_line && count > 0 && rk_print_log.ring[(count - 1) % RK_PRINT_LOG_BYTES] != '\n') {
        rk_prints_append("\n", 1);
    }
    flushed_count = stream == stderr ? count : flushed_count;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#ifdef __x86_64__

/** The ABI's register save area. */
typedef struct {
    void *words[6];
    char vectors[8][16];
} SavedArguments;

/** The ABI's va_list. */
typedef struct {
    uint32_t word_offset, vector_offset;
    void *stack;
    SavedArguments *saved;
} ArgumentList;

__attribute__((used)) static void *rk_prints_note_variadic(int hook, SavedArguments *saved,
                                                           void *stack)
{
    bool has_stream = hook == FPRINTF || hook == FPRINTF_CHK;
    size_t format_index = has_stream + (hook == PRINTF_CHK || hook == FPRINTF_CHK);
    ArgumentList list = {(format_index + 1) * sizeof(void *), sizeof saved->words, stack, saved};
    va_list arguments;
    memcpy(arguments, &list, sizeof list);
    rk_prints_note_format(has_stream ? saved->words[0] : stdout, saved->words[format_index],
                          arguments);
    return find_next(hook);
}

// C cannot pass variadic arguments on. So a stub saves the registers that may hold some, and jumps
// to the C library's function with them restored.
#define STUB(name, hook)                                                                           \
    ".globl " name "\n .type " name ", @function\n" name ":\n .cfi_startproc\n endbr64\n"          \
    "mov $" hook ", %r11d\n jmp rk_prints_jump\n .cfi_endproc\n .size " name ", . - " name "\n"
// clang-format off
#define EACH_SAVED(MOVE)                                                          \
    MOVE("mov", "%rdi", "0") MOVE("mov", "%rsi", "8") MOVE("mov", "%rdx", "16")   \
    MOVE("mov", "%rcx", "24") MOVE("mov", "%r8", "32") MOVE("mov", "%r9", "40")   \
    MOVE("mov", "%rax", "176")                                                    \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n" MOVE("movups", "%xmm\\n", "48+16*\\n") ".endr\n"
#define SAVE(move, name, offset) move " " name ", " offset "(%rsp)\n"
#define RESTORE(move, name, offset) move " " offset "(%rsp), " name "\n"

__asm__(".text\n"
        STUB("printf", "0") STUB("__printf_chk", "1") STUB("fprintf", "2") STUB("__fprintf_chk", "3")
        ".type rk_prints_jump, @function\n rk_prints_jump:\n .cfi_startproc\n"
        "sub $184, %rsp\n .cfi_adjust_cfa_offset 184\n"
        EACH_SAVED(SAVE)
        "mov %r11d, %edi\n mov %rsp, %rsi\n lea 192(%rsp), %rdx\n call rk_prints_note_variadic\n"
        "mov %rax, %r11\n"
        EACH_SAVED(RESTORE)
        "add $184, %rsp\n .cfi_adjust_cfa_offset -184\n"
        "jmp *%r11\n .cfi_endproc\n .size rk_prints_jump, . - rk_prints_jump\n");
// clang-format on

#endif
