/* early_text.h: string functions for code that runs before the C library and the sanitizers have
 * started. The volatile pointers keep the compiler from turning the loops into library calls. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Returns how many bytes of @text come before its end, or before one of @stops. */
static inline size_t rk_early_span(const volatile char *text, const char *stops)
{
    for (size_t length = 0;; length++) {
        const char *stop = stops;
        while (*stop && *stop != text[length]) {
            stop++;
        }
        if (*stop == text[length]) {
            return length;
        }
    }
}

static inline size_t rk_early_length(const char *text)
{
    return rk_early_span(text, "");
}

/** Returns what follows @prefix at the start of @text, or NULL. */
static inline const char *rk_early_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++) {
        if (*text != *prefix) {
            return NULL;
        }
    }
    return text;
}

/** Tests whether the first @length bytes of @text are one of the space-separated @words. */
static inline bool rk_early_is_among(const char *text, size_t length, const char *words)
{
    for (size_t size; (size = rk_early_span(words, " ")); words += size + (words[size] == ' ')) {
        size_t same = 0;
        while (size == length && same < size && text[same] == words[same]) {
            same++;
        }
        if (same == size) {
            return true;
        }
    }
    return false;
}

/** Returns the last part of the path in the first @length bytes of @path. */
static inline const char *rk_early_basename(const char *path, size_t length)
{
    while (length > 0 && path[length - 1] != '/') {
        length--;
    }
    return path + length;
}

/** Writes at most @max_length bytes of @text and a zero to @at. Returns where that zero is. */
static inline char *rk_early_put_part(char *at, const char *text, size_t max_length)
{
    for (; max_length > 0 && *text; max_length--) {
        *(volatile char *)at++ = *text++;
    }
    *at = '\0';
    return at;
}

static inline char *rk_early_put(char *at, const char *text)
{
    return rk_early_put_part(at, text, SIZE_MAX);
}

static inline char *rk_early_put_number(char *at, uint32_t number)
{
    uint32_t unit = 1;
    while (number / unit >= 10) {
        unit *= 10;
    }
    for (; unit > 0; unit /= 10) {
        *at++ = (char)('0' + number / unit % 10);
    }
    *at = '\0';
    return at;
}

/** Reads the digits at *@at, and moves past them. */
static inline uint32_t rk_early_take_number(const char **at)
{
    uint32_t number = 0;
    for (; **at >= '0' && **at <= '9'; ++*at) {
        number = number * 10 + (uint32_t)(**at - '0');
    }
    return number;
}
