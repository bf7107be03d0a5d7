/* exec_list.h: defines execl(), execlp() and execle() by execve() and execvpe(). The C library's
 * own would not call a preloaded library's. */
#pragma once

#include <stdarg.h>
#include <unistd.h>

/* @variables may use `rest`, which stands after the NULL that ends the words. */
#define RK_DEFINE_EXEC_LIST(exported, name, with_array, variables)                                 \
    exported int name(const char *path, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        size_t count = 2;                                                                          \
        for (va_start(rest, first); va_arg(rest, char *);) {                                       \
            count++;                                                                               \
        }                                                                                          \
        va_end(rest);                                                                              \
        char *words[count];                                                                        \
        words[0] = (char *)first;                                                                  \
        va_start(rest, first);                                                                     \
        for (size_t i = 1; i < count; i++) {                                                       \
            words[i] = va_arg(rest, char *);                                                       \
        }                                                                                          \
        int result = with_array(path, words, (variables));                                         \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

#define RK_DEFINE_EXEC_LISTS(exported)                                                             \
    RK_DEFINE_EXEC_LIST(exported, execl, execve, environ)                                          \
    RK_DEFINE_EXEC_LIST(exported, execlp, execvpe, environ)                                        \
    RK_DEFINE_EXEC_LIST(exported, execle, execve, va_arg(rest, char **))
