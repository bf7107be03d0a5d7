#include "front_end/compare/texts.h"

#include <glib.h>

enum {
    EXCERPT_BYTES = 60,
};

static size_t measure_without(const RkText *text, size_t length, char padding)
{
    while (length > 0 && text->bytes[length - 1] == padding) {
        length--;
    }
    return length;
}

// A Fortran string that is meant for C ends with a NUL before its blanks.
static size_t measure(const RkText *text, const RkText *other)
{
    size_t length = text->is_fortran ? measure_without(text, text->length, ' ') : text->length;
    return text->is_padded && !(text->is_fortran && other->is_fortran)
               ? measure_without(text, length, '\0')
               : length;
}

static char *quote(const char *bytes, size_t length, size_t index)
{
    size_t first = index > EXCERPT_BYTES / 2 ? index - EXCERPT_BYTES / 2 : 0;
    size_t end = MIN(length, first + EXCERPT_BYTES);
    g_autoptr(GString) excerpt = g_string_new(NULL);
    for (size_t i = first; i < end; i++) {
        g_string_append_len(excerpt, bytes[i] ? &bytes[i] : "\\0", bytes[i] ? 1 : 2);
    }
    g_autofree char *valid = g_utf8_make_valid(excerpt->str, -1);
    return g_strdup_printf("%s\"%s\"%s", first ? "…" : "", valid, end < length ? "…" : "");
}

bool rk_texts_differ(const RkText texts[2], size_t *index, char *excerpts[2])
{
    size_t lengths[] = {measure(&texts[0], &texts[1]), measure(&texts[1], &texts[0])};
    size_t common = 0;
    // The shorter one's padding counts here, so that the index is of a byte that differs.
    while (common < MIN(texts[0].length, texts[1].length) &&
           texts[0].bytes[common] == texts[1].bytes[common]) {
        common++;
    }
    if (lengths[0] == lengths[1] && common >= lengths[0]) {
        return false;
    }
    *index = common;
    for (size_t side = 0; excerpts && side < 2; side++) {
        excerpts[side] =
            quote(texts[side].bytes, MAX(lengths[side], MIN(common, texts[side].length)), common);
    }
    return true;
}
