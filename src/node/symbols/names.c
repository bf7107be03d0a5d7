#include "node/symbols/names.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

// From the Itanium C++ ABI, whose header is C++.
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

#define ANONYMOUS "(anonymous namespace)"

// Returns the end of the bracketed text that starts at @at.
static const char *skip_brackets(const char *at)
{
    // Inside parentheses, '<' and '>' may be operators.
    int round = 0, angle = 0;
    const char *start = at;
    do {
        round += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        angle += round ? 0 : (*at == '<') - (*at == '>' && (at == start || at[-1] != '-'));
        at++;
    } while (*at && (round > 0 || angle > 0));
    return at;
}

// Returns the end of an operator's name that starts at @at within @name, else @at.
static const char *skip_operator(const char *name, const char *at)
{
    if (!g_str_has_prefix(at, "operator") || (at > name && !strchr(": ", at[-1]))) {
        return at;
    }
    const char *end = at + strlen("operator");
    if (g_str_has_prefix(end, "()") || g_str_has_prefix(end, "[]")) {
        return end + 2;
    }
    if (*end == ' ') { // new[], or a conversion
        return end + strcspn(end, "(<");
    }
    end += strspn(end, "<>=!+-*/%&|^~,");
    return end + (end[0] == ' ' && end[1] == '<');
}

// Keeps of a demangled function only its qualified name.
static char *strip_signature(const char *signature)
{
    GString *name = g_string_new(NULL);
    for (const char *at = signature, *end; *at; at = end) {
        end =
            g_str_has_prefix(at, ANONYMOUS) ? at + strlen(ANONYMOUS) : skip_operator(signature, at);
        if (end > at) {
            g_string_append_len(name, at, end - at);
        } else if (*at == '(' || *at == '[') {
            // Parameters with their qualifiers, or an [abi:cxx11] tag.
            end = skip_brackets(at);
            while (*at == '(' &&
                   rk_text_matches(*end == ' ' ? end + 1 : "", "const* volatile* &*")) {
                end += 1 + strcspn(end + 1, " :");
            }
        } else if (*at == ' ') {
            g_string_truncate(name, 0);          // That was the return type, or "virtual thunk to".
            end = at + 1 + strspn(at + 1, "*&"); // NVIDIA's demangler writes "T1 *name".
        } else {
            end = *at == '<' || *at == '{' ? skip_brackets(at) : at + 1;
            g_string_append_len(name, at, end - at);
        }
    }
    if (name->len == 0) {
        g_string_assign(name, signature);
    }
    return g_string_free(name, false);
}

const char *rk_name_from_signature(const char *signature)
{
    g_autofree char *name = strip_signature(signature);
    return rk_text_intern(name);
}

static char *from_fortran(const char *symbol, bool has_fortran)
{
    const char *mark = strstr(symbol, "_MOD_"); // gfortran's __solver_MOD_relax
    if (mark && mark > symbol + 2 && g_str_has_prefix(symbol, "__")) {
        return g_strdup_printf("%.*s::%s", (int)(mark - symbol - 2), symbol + 2, mark + 5);
    }
    const char *region = strstr(symbol, RK_REGION_MARK);
    size_t length = region ? (size_t)(region - symbol) : strlen(symbol);
    bool is_external = has_fortran && g_ascii_islower(symbol[0]) && symbol[length - 1] == '_';
    return is_external ? g_strdup_printf("%.*s%s", (int)length - 1, symbol, symbol + length) : NULL;
}

const char *rk_name_from_symbol(const char *symbol, bool has_fortran, const char **language)
{
    g_autofree char *plain = g_strndup(symbol, strcspn(symbol, "@"));
    for (char *dot = strchr(plain, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (dot > plain && (g_ascii_isdigit(dot[1]) ||
                            rk_text_matches(dot + 1, "cold cold.* isra.* part.* constprop.* "
                                                     "lto_priv.* llvm.* localalias*"))) {
            // OpenMP's regions are told apart by their numbers.
            *dot = g_strrstr_len(plain, dot - plain, "._omp_fn") == dot - 8 ? '.' : '\0';
        }
    }
    g_autofree char *name = NULL;
    char *signature =
        g_str_has_prefix(plain, "_Z") ? __cxa_demangle(plain, NULL, NULL, NULL) : NULL;
    if (signature) {
        char *clone = strstr(signature, " [clone ");
        if (clone) {
            *clone = '\0';
        }
        name = strip_signature(signature);
        *language = rk_text_intern("c++");
        free(signature);
    } else if ((name = from_fortran(plain, has_fortran))) {
        *language = rk_text_intern("fortran");
    }
    return rk_text_intern(name ? name : plain);
}

// After its prefix come the scopes, each with its length, then perhaps a serial number.
static const char *shorten_cython(const char *name)
{
    g_autoptr(GString) shorter = g_string_new(NULL);
    const char *at = strchr(name + strlen("__pyx_"), '_') + 1;
    for (char *scope; g_ascii_isdigit(*at);) {
        size_t length = strtoul(at, &scope, 10);
        bool is_scope = length > 0 && length < strlen(scope) && scope[length] == '_';
        g_string_append_printf(shorter, is_scope ? "%.*s." : "", (int)length, scope);
        at = is_scope ? scope + length + 1 : scope;
    }
    return rk_text_intern(g_string_append(shorter, at)->str);
}

const char *rk_name_shorten(const char *name)
{
    if (rk_text_matches(name, "__pyx_pw_* __pyx_pf_* __pyx_f_*")) {
        return shorten_cython(name);
    }
    if (!name || name[0] == '<' || !strpbrk(name, "<(")) {
        return name;
    }
    g_autoptr(GString) shorter = g_string_new(NULL);
    for (const char *at = name, *end; *at; at = end) {
        end = skip_operator(name, at);
        if (end > at) {
            g_string_append_len(shorter, at, end - at);
        } else if (g_str_has_prefix(at, ANONYMOUS "::")) {
            end = at + strlen(ANONYMOUS "::");
        } else if (*at == '<' || g_str_has_prefix(at, "{lambda")) {
            end = skip_brackets(at);
            g_string_append(shorter, *at == '<' ? "<…>" : "{lambda}");
        } else {
            end = at + 1;
            g_string_append_c(shorter, *at);
        }
    }
    return rk_text_intern(shorter->str);
}

const char *rk_name_last(const char *name)
{
    const char *colons = g_strrstr(name, "::");
    return colons ? colons + 2 : name;
}

bool rk_name_ends_in(const char *name, const char *asked)
{
    g_autoptr(GString) plain = g_string_new(rk_name_shorten(name));
    g_string_replace(plain, "<…>", "", 0);
    if (!g_str_has_suffix(plain->str, asked)) {
        return false;
    }
    size_t before = plain->len - strlen(asked);
    return before == 0 || strchr(":.", plain->str[before - 1]);
}
