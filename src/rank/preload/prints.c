#include "rank/preload/prints.h"

#include "rank/preload/next_function.h"

#include <stdarg.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED RkPrintLog rk_print_log;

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

void rk_prints_prepare(void)
{
    for (int hook = 0; hook < N_HOOKS; hook++) {
        find_next(hook);
    }
}

// Threads that print at once may mix up an entry, which the reader must expect anyway.
RkPrint *rk_prints_note(const FILE *stream, RkPrintKind kind, const void *text)
{
    if (stream != stdout && stream != stderr) {
        return NULL;
    }
    RkPrint *print = &rk_print_log.ring[rk_print_log.count++ % RK_PRINTS_KEPT];
    print->text = (uintptr_t)text;
    print->time_s = time(NULL);
    print->kind = kind;
    print->count = 0;
    return print;
}

__attribute__((noinline)) static void note_format(const FILE *stream, const char *format,
                                                  va_list original)
{
    RkPrint *print = format ? rk_prints_note(stream, RK_PRINT_FORMAT, format) : NULL;
    if (!print) {
        return;
    }
    va_list arguments;
    va_copy(arguments, original);
    uint32_t count = 0;
    for (RkConversion found = rk_conversion_find(format);
         found.letter && found.size != 'L' && count < RK_PRINT_ARGUMENTS_KEPT;
         found = rk_conversion_find(found.end)) {
        if (strchr("aAeEfFgG", found.letter)) {
            (void)va_arg(arguments, double);
            count++;
        } else if (found.letter != '%') {
            print->arguments[count++] = va_arg(arguments, uint64_t);
        }
    }
    print->count = count;
    va_end(arguments);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
EXPORTED int vfprintf(FILE *stream, const char *format, va_list arguments)
{
    note_format(stream, format, arguments);
    return ((__typeof__(vfprintf) *)find_next(VFPRINTF))(stream, format, arguments);
}

EXPORTED int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments);

int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments)
{
    note_format(stream, format, arguments);
    return ((__typeof__(__vfprintf_chk) *)find_next(VFPRINTF_CHK))(stream, flag, format, arguments);
}

EXPORTED int puts(const char *text)
{
    rk_prints_note(stdout, RK_PRINT_LINE, text);
    return ((__typeof__(puts) *)find_next(PUTS))(text);
}

// C++'s streams print with this.
EXPORTED size_t fwrite(const void *bytes, size_t size, size_t count, FILE *stream)
{
    RkPrint *print = rk_prints_note(stream, RK_PRINT_BYTES, bytes);
    if (print) {
        print->count = (uint32_t)(size * count);
    }
    return ((__typeof__(fwrite) *)find_next(FWRITE))(bytes, size, count, stream);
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

__attribute__((used)) static void *note_variadic(int hook, SavedArguments *saved, void *stack)
{
    bool has_stream = hook == FPRINTF || hook == FPRINTF_CHK;
    size_t format_index = has_stream + (hook == PRINTF_CHK || hook == FPRINTF_CHK);
    ArgumentList list = {(format_index + 1) * sizeof(void *), sizeof saved->words, stack, saved};
    va_list arguments;
    memcpy(arguments, &list, sizeof list);
    note_format(has_stream ? saved->words[0] : stdout, saved->words[format_index], arguments);
    return find_next(hook);
}

// C cannot pass variadic arguments on. So a stub saves the registers that may hold some, and jumps
// to the C library's function with them restored.
#define STUB(name, hook)                                                                           \
    ".globl " name "\n .type " name ", @function\n" name ":\n .cfi_startproc\n endbr64\n"          \
    "mov $" hook ", %r11d\n jmp note_and_jump\n .cfi_endproc\n .size " name ", . - " name "\n"
#define EACH_SAVED(MOVE)                                                                           \
    MOVE("mov", "%rdi", "0")                                                                       \
    MOVE("mov", "%rsi", "8") MOVE("mov", "%rdx", "16") MOVE("mov", "%rcx", "24")                   \
        MOVE("mov", "%r8", "32") MOVE("mov", "%r9", "40")                                          \
            MOVE("mov", "%rax", "176") ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n" MOVE(                    \
                "movups", "%xmm\\n", "48+16*\\n") ".endr\n"
#define SAVE(move, name, offset) move " " name ", " offset "(%rsp)\n"
#define RESTORE(move, name, offset) move " " offset "(%rsp), " name "\n"

// clang-format off
__asm__(".text\n"
        STUB("printf", "0") STUB("__printf_chk", "1") STUB("fprintf", "2") STUB("__fprintf_chk", "3")
        ".type note_and_jump, @function\n note_and_jump:\n .cfi_startproc\n"
        "sub $184, %rsp\n .cfi_adjust_cfa_offset 184\n"
        EACH_SAVED(SAVE)
        "mov %r11d, %edi\n mov %rsp, %rsi\n lea 192(%rsp), %rdx\n call note_variadic\n"
        "mov %rax, %r11\n"
        EACH_SAVED(RESTORE)
        "add $184, %rsp\n .cfi_adjust_cfa_offset -184\n"
        "jmp *%r11\n .cfi_endproc\n .size note_and_jump, . - note_and_jump\n");
// clang-format on

#endif
