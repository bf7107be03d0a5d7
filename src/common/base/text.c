#include "common/base/text.h"

#include <string.h>

enum {
    MAX_TEXT_BYTES = 4096,
};

// The mark of a cut fits within the limit, so a text stays the same when it is interned again.
static char *mend(const char *bytes, size_t length)
{
    static const char mark[] = "…";
    char *valid = g_utf8_make_valid(bytes, (gssize)length);
    if (strlen(valid) > MAX_TEXT_BYTES) {
        char *end = g_utf8_prev_char(valid + MAX_TEXT_BYTES - strlen(mark) + 1);
        memcpy(end, mark, sizeof mark);
    }
    return valid;
}

// Not g_intern_string(), which copies its whole table for each 2,048 texts and frees no old copy.
const char *rk_text_intern(const char *bytes)
{
    static GMutex lock;
    static GStringChunk *texts;
    if (!bytes) {
        return NULL;
    }
    size_t length = strnlen(bytes, MAX_TEXT_BYTES + 1);
    g_autofree char *mended = length <= MAX_TEXT_BYTES && g_utf8_validate_len(bytes, length, NULL)
                                  ? NULL
                                  : mend(bytes, length);
    g_mutex_lock(&lock);
    texts = texts ? texts : g_string_chunk_new(MAX_TEXT_BYTES);
    const char *text = g_string_chunk_insert_const(texts, mended ? mended : bytes);
    g_mutex_unlock(&lock);
    return text;
}

const char *rk_text_intern_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return rk_text_intern(text);
}

char *rk_text_printable(const char *bytes)
{
    size_t plain = 0;
    while (g_ascii_isprint(bytes[plain])) {
        plain++;
    }
    if (!bytes[plain]) {
        return g_memdup2(bytes, plain + 1);
    }
    g_autofree char *valid = g_utf8_make_valid(bytes + plain, -1);
    GString *shown = g_string_new_len(bytes, (gssize)plain);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        switch (g_unichar_type(c)) {
        case G_UNICODE_CONTROL:
            g_string_append_printf(shown, "\\x%02x", c);
            break;
        case G_UNICODE_FORMAT:
        case G_UNICODE_LINE_SEPARATOR:
        case G_UNICODE_PARAGRAPH_SEPARATOR:
        case G_UNICODE_UNASSIGNED:
            g_string_append_printf(shown, "\\u%04x", c);
            break;
        default:
            g_string_append_unichar(shown, c);
        }
    }
    return g_string_free(shown, false);
}

char **rk_text_printable_lines(const char *bytes)
{
    char **lines = g_strsplit(bytes, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *raw = *line;
        *line =
            line[1] || *raw ? rk_text_printable(g_strdelimit(g_strchomp(raw), "\t", ' ')) : NULL;
    }
    return lines;
}

char *rk_text_cut(const char *bytes, size_t max_bytes)
{
    size_t length = strlen(bytes), kept = MIN(length, max_bytes);
    // In UTF-8 the bytes 10xxxxxx continue a character.
    while (kept > 0 && (bytes[kept] & 0xc0) == 0x80) {
        kept--;
    }
    return kept == length
               ? g_strdup(bytes)
               : g_strdup_printf("%.*s… (%zu more bytes are cut)", (int)kept, bytes, length - kept);
}

const char *rk_text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_word_end(char c)
{
    return c == ' ' || c == '\0';
}

bool rk_text_matches(const char *text, const char *patterns)
{
    if (!text || !patterns) {
        return false;
    }
    // Each frame meets hundreds of patterns, so only those that begin as @text does are compared.
    for (const char *word = patterns; *text && (word = strchr(word, *text)); word++) {
        if (word > patterns && word[-1] != ' ') {
            continue;
        }
        size_t same = 0;
        while (text[same] && text[same] == word[same] && word[same] != ' ') {
            same++;
        }
        if (is_word_end(word[same]) ? same > 0 && (!text[same] || word[same - 1] == '*')
                                    : word[same] == '*' && is_word_end(word[same + 1])) {
            return true;
        }
    }
    for (const char *star = patterns; star;
         star = strstr(star, " *"), star = star ? star + 1 : NULL) {
        if (star[0] == '*' && is_word_end(star[1])) {
            return true; // The empty prefix.
        }
    }
    return false;
}

char *rk_text_bytes(int64_t bytes)
{
    // GLib joins number and unit with a no-break space, which a search in a log would not find.
    g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    GString *plain = g_string_new(text);
    g_string_replace(plain, "\u00a0", " ", 0);
    return g_string_free(plain, false);
}
