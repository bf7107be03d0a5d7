#include "rank/preload/runtime_messages.h"

#include "rank/preload/call_log.h"
#include "rank/preload/prints.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#define EXPORTED __attribute__((visibility("default")))

static ssize_t (*next_writev)(int fd, const struct iovec *parts, int n_parts);
static int (*next_fputs)(const char *text, FILE *stream);

void rk_runtime_messages_prepare(void)
{
    next_writev = dlsym(RTLD_NEXT, "writev");
    next_fputs = dlsym(RTLD_NEXT, "fputs");
}

static bool is_fortran_message(const char *text)
{
    static const char starts[][32] = {"Fortran runtime error: ",
                                      "Operating system error: ",
                                      "Internal Error: ",
                                      "In file '",
                                      "ERROR STOP ",
                                      "STOP "};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        if (strncmp(text, starts[i], strlen(starts[i])) == 0) {
            return true;
        }
    }
    // libgfortran's own words may follow a line with the place.
    return strstr(text, "\nFortran runtime error: ");
}

// The kernel gathers the parts, so a wild pointer among them causes no fault here.
__attribute__((noinline)) static void keep_fortran_message(const struct iovec *parts, int n_parts)
{
    int saved_errno = errno;
    char text[sizeof rk_call_log.fortran_message] = "";
    syscall(SYS_process_vm_readv, (long)getpid(), &(struct iovec){text, sizeof text - 1}, 1L, parts,
            (long)n_parts, 0L);
    if (is_fortran_message(text)) {
        memcpy(rk_call_log.fortran_message, text, sizeof text);
    }
    errno = saved_errno;
}

// libgfortran, from version 9, writes each fatal message with one call of three to six parts.
EXPORTED ssize_t writev(int fd, const struct iovec *iovec, int count)
{
    if (!next_writev) {
        rk_runtime_messages_prepare(); // A library's constructor is calling.
    }
    if (fd == STDERR_FILENO && count >= 3 && count <= 6) {
        keep_fortran_message(iovec, count);
    }
    return next_writev(fd, iovec, count);
}

// The last text that libstdc++'s handler for std::terminate() writes is the exception's what().
EXPORTED int fputs(const char *s, FILE *stream)
{
    if (!next_fputs) {
        rk_runtime_messages_prepare();
    }
    if (stream == stderr) {
        rk_call_log.last_text = (uintptr_t)s;
        rk_call_log.last_writer = (uintptr_t)__builtin_return_address(0);
    }
    rk_prints_note_string(stream, s);
    return next_fputs(s, stream);
}
