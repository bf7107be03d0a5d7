#include "common/base/host_list.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

#include <string.h>

#define DIGITS "0123456789"
#define SEPARATORS ", \t\r\n"
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z DIGITS "._-:@%"

enum {
    MAX_HOSTS = 1 << 17,
    MAX_NAME_BYTES = 255,
    MAX_DIGITS = 9,
};

typedef struct {
    GPtrArray *names;
    GHashTable *seen;
    size_t n_expanded;
} List;

static bool take_number(const char **cursor, unsigned *number, int *width)
{
    *width = (int)strspn(*cursor, DIGITS);
    *number = g_ascii_strtoull(*cursor, NULL, 10);
    *cursor += *width;
    return *width > 0 && *width <= MAX_DIGITS;
}

// Adds the names that begin with @stem and go on as @rest says. Returns where that item ends.
static const char *expand(List *list, const char *stem, const char *rest)
{
    int plain = (int)strspn(rest, NAME_CHARACTERS);
    g_autofree char *name = g_strdup_printf("%s%.*s", stem, plain, rest);
    rest += plain;
    if (*name == '-' || strlen(name) > MAX_NAME_BYTES || list->n_expanded >= MAX_HOSTS) {
        return NULL;
    }
    if (*rest != '[') {
        list->n_expanded++;
        if (g_hash_table_add(list->seen, g_strdup(name))) {
            g_ptr_array_add(list->names, g_steal_pointer(&name));
        }
        return strchr(SEPARATORS, *rest) ? rest : NULL;
    }
    const char *close = strchr(rest, ']'), *end = NULL;
    while (close && rest++ < close) {
        unsigned first, last;
        int width;
        bool ok = take_number(&rest, &first, &width);
        last = first;
        if (ok && *rest == '-') {
            rest++;
            ok = take_number(&rest, &last, &(int){0});
        }
        if (!ok || first > last || (rest != close && *rest != ',')) {
            return NULL;
        }
        for (unsigned number = first; number <= last; number++) {
            g_autofree char *longer = g_strdup_printf("%s%0*u", name, width, number);
            if (!(end = expand(list, longer, close + 1))) {
                return NULL;
            }
        }
    }
    return end;
}

GPtrArray *rk_host_list_parse(const char *text, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    List list = {names, seen};
    for (const char *item = text; *(item += strspn(item, SEPARATORS));) {
        const char *end = expand(&list, "", item);
        if (!end) {
            g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                        list.n_expanded >= MAX_HOSTS
                            ? "'%.*s' makes too many hosts; check its ranges"
                            : "'%.*s' is not a list of hosts; write it like node[01-16],login",
                        (int)MIN(strcspn(item, "\r\n"), 60), item);
            return NULL;
        }
        item = end;
    }
    if (names->len == 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "no host is named; write the list like node[01-16],login");
        return NULL;
    }
    return g_steal_pointer(&names);
}

GPtrArray *rk_host_list_read_file(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    size_t size;
    if (!g_file_get_contents(path, &text, &size, error)) {
        return NULL;
    }
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)size);
    g_autoptr(GRegex) unwanted = g_regex_new("^[\\s\\x{feff}]+|(:\\d+)?([ \t#].*)?$",
                                             G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF, 0, NULL);
    g_autofree char *words = g_regex_replace_literal(unwanted, valid, -1, 0, "", 0, NULL);
    GPtrArray *names = rk_host_list_parse(words, error);
    if (!names) {
        g_prefix_error(error, "in %s: ", path);
    }
    return names;
}

typedef struct {
    const char *name;
    int stem, width; // The lengths of the name without its final digits, and of those digits.
    unsigned number;
} Numbered;

static Numbered split(const char *name)
{
    int length = (int)strlen(name), width = 0;
    while (width < MIN(length, MAX_DIGITS) && g_ascii_isdigit(name[length - width - 1])) {
        width++;
    }
    return (Numbered){name, length - width, width,
                      g_ascii_strtoull(name + length - width, NULL, 10)};
}

static bool share_stem(const Numbered *a, const Numbered *b)
{
    return a->width && b->width && a->stem == b->stem && strncmp(a->name, b->name, a->stem) == 0;
}

static int compare_numbered(gconstpointer a, gconstpointer b)
{
    const Numbered *x = a, *y = b;
    int order = strncmp(x->name, y->name, MIN(x->stem, y->stem));
    order = order ? order : x->stem - y->stem;
    order = order ? order : x->width - y->width;
    return order ? order : (int)x->number - (int)y->number;
}

// Returns the last of the names from @first on that a range from @first would expand to.
static const Numbered *find_run(const Numbered *first, const Numbered *end)
{
    const Numbered *last = first;
    while (last + 1 < end && share_stem(first, last + 1) && last[1].number == last->number + 1 &&
           (last[1].width == first->width || last[1].name[first->stem] != '0')) {
        last++;
    }
    return last;
}

char *rk_host_list_format(const GPtrArray *names, size_t max_chars)
{
    g_autoptr(GArray) sorted = g_array_sized_new(false, false, sizeof(Numbered), names->len + 1);
    RK_FOREACH (const char, name, names) {
        Numbered numbered = split(name);
        g_array_append_val(sorted, numbered);
    }
    g_array_sort(sorted, compare_numbered);
    GString *text = g_string_new(NULL);
    const Numbered *at = (const Numbered *)sorted->data, *end = at + sorted->len;
    for (bool is_open = false; at < end;) {
        if (text->len > max_chars) {
            g_string_append(text, is_open ? ",…]" : ",…");
            break;
        }
        const Numbered *last = find_run(at, end);
        bool goes_on = last + 1 < end && share_stem(at, last + 1);
        g_string_append(text, text->len ? "," : "");
        if (!is_open) {
            is_open = goes_on || last > at;
            g_string_append_printf(text, "%.*s%s", at->stem, at->name, is_open ? "[" : "");
        }
        g_string_append(text, at->name + at->stem);
        if (last > at) {
            g_string_append_printf(text, "-%s", last->name + last->stem);
        }
        g_string_append(text, is_open && !goes_on ? "]" : "");
        is_open = goes_on;
        at = last + 1;
    }
    return g_string_free(text, false);
}
