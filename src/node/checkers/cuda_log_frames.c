/* The forms, oldest first. Any offset, name, line or module may be missing.
 *
 *   at 0x70 in /src/a.cu:12:kernel(int *)
 *   at kernel(int *)+0x70 in a.cu:12
 *   Device Frame:/src/a.cu:12:kernel(int*) (kernel(int*) : 0x70)
 *   Device Frame:/src/a.cu:12:kernel(int *) [0x70]
 *   Device Frame: kernel(int *)+0x70 in a.cu:12
 *   Host Frame:./app (main + 0x20) [0x8ae3]
 *   Host Frame:/src/a.cu:30:main [0x8ae3]             and the module on the next line
 *   Host Frame: main in a.cu:30 [0x8ae3] in app
 */
#include "node/checkers/cuda_log_frames.h"

#include "common/base/text.h"
#include "node/checkers/log.h"
#include "node/checkers/regexes.h"
#include "node/symbols/names.h"

#include <string.h>

enum {
    // rk_text_intern() would cut a longer one, whose own name may come last.
    MAX_SIGNATURE_BYTES = 4000,
};

enum {
    DEVICE,
    OLD_DEVICE,
    HOST,
    OLD_HOST,
    PATH,
    FILE_FIRST,
    FUNCTION_FIRST,
    FILE_ONLY,
    N_PATTERNS,
};

#define HEX "0x[[:xdigit:]]+"
#define DRIVE "(?:[A-Za-z]:)?"

static const char *const patterns[N_PATTERNS] = {
    [DEVICE] = "^(?:(?:" HEX "|\\?)(?: in |$))?(.*?)(?: ?\\[" HEX "\\])?$",
    // The function comes twice, unless one of the two has been cut.
    [OLD_DEVICE] = "^(?|((?:" DRIVE "[^:]+:\\d+:)?(.+?)) \\(\\2|(.+?) \\(.*) : " HEX "\\)$",
    [HOST] = "^(.*?) ?(?:\\[(" HEX ")\\](?: in(?: (.*))?)?)?$",
    [OLD_HOST] = "^(.+) \\((\\S*) \\+ " HEX "\\)$",
    [PATH] = "^" DRIVE "[^:(<]*[/\\\\][^:]*$",
    [FILE_FIRST] = "^(" DRIVE "[^:]+):(\\d+):(.*)$",
    [FUNCTION_FIRST] = "^(.*?)(?:[+:]" HEX ")?(?:(?:^| )in(?: (.*?)(?::(\\d+)(?: in (.*))?)?)?)?$",
    [FILE_ONLY] = "^(" DRIVE "[^:]+):(\\d+)$",
};

// From NVIDIA's demangler's spelling to GCC's.
static const struct {
    const char *pattern, *replacement;
} spellings[] = {
    {"^\\[clone .*?\\] | \\[clone [^]]*\\]", ""},
    {"^(\\[?\\.\\.\\.\\]?|\\?+)$", ""},
    {"\\b(_INTERNAL_|_GLOBAL__N_)\\w*::", ""},
    {"<unnamed>::", "(anonymous namespace)::"},
    {"\\[lambda(?=[(<])", "{lambda"},
    {" \\(instance (\\d+)\\)\\]", "#\\1}"},
    {"\\boperator (?=[^\\w:])", "operator"},
};

struct RkCudaFrameParser {
    GPtrArray *patterns, *spellings;
    GHashTable *device_frames, *host_frames; // From a text to a KnownFrame.
};

typedef struct {
    RkFrame frame;
    bool is_old;
} KnownFrame;

RkCudaFrameParser *rk_cuda_frame_parser_new(void)
{
    RkCudaFrameParser parser = {rk_regexes_new(patterns, N_PATTERNS), rk_regexes_new(NULL, 0),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        rk_regexes_add(parser.spellings, spellings[i].pattern);
    }
    return g_memdup2(&parser, sizeof parser);
}

void rk_cuda_frame_parser_free(RkCudaFrameParser *parser)
{
    g_ptr_array_unref(parser->patterns);
    g_ptr_array_unref(parser->spellings);
    g_hash_table_unref(parser->device_frames);
    g_hash_table_unref(parser->host_frames);
    g_free(parser);
}

static char **match(const RkCudaFrameParser *parser, size_t pattern, const char *text)
{
    return rk_log_match(parser->patterns->pdata[pattern], text);
}

static const char *keep(const char *text)
{
    return *text ? rk_text_intern(text) : NULL;
}

static const char *keep_function(const RkCudaFrameParser *parser, const char *text)
{
    const char *language;
    g_autofree char *name =
        g_strdup(g_str_has_prefix(text, "_Z") ? rk_name_from_symbol(text, false, &language) : text);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        char *changed = g_regex_replace(parser->spellings->pdata[i], name, -1, 0,
                                        spellings[i].replacement, 0, NULL);
        if (changed) {
            g_free(name);
            name = changed;
        }
    }
    return keep(strlen(name) > MAX_SIGNATURE_BYTES ? rk_name_shorten(name) : g_strstrip(name));
}

static void set_line(RkFrame *frame, const char *file, const char *digits)
{
    guint64 line = g_ascii_strtoull(digits, NULL, 10);
    if (line > 0 && line <= G_MAXINT32) {
        frame->file = keep(file);
        frame->line = line;
    }
    if (frame->file && g_str_has_suffix(frame->file, ".py")) {
        frame->language = rk_text_intern("python");
    }
}

// Reads a function with its line or module, in either order.
static RkFrame parse_place(const RkCudaFrameParser *parser, const char *text)
{
    RkFrame frame = {0};
    g_auto(GStrv) file_first = match(parser, FILE_FIRST, text);
    if (file_first) {
        frame.function = keep_function(parser, file_first[3]);
        set_line(&frame, file_first[1], file_first[2]);
        return frame;
    }
    g_auto(GStrv) parts = match(parser, FUNCTION_FIRST, text);
    g_auto(GStrv) file_only = parts ? match(parser, FILE_ONLY, parts[1]) : NULL;
    if (file_only) {
        set_line(&frame, file_only[1], file_only[2]);
    } else if (parts) {
        frame.function = keep_function(parser, parts[1]);
        frame.module = keep(parts[*parts[3] ? 4 : 2]);
        set_line(&frame, parts[2], parts[3]);
    }
    return frame;
}

static KnownFrame parse_device(const RkCudaFrameParser *parser, const char *text)
{
    g_auto(GStrv) old = strstr(text, " : 0x") ? match(parser, OLD_DEVICE, text) : NULL;
    g_auto(GStrv) parts = old ? NULL : match(parser, DEVICE, text);
    RkFrame frame = parse_place(parser, old ? old[1] : parts ? parts[1] : text);
    frame.module = NULL;
    frame.language = rk_text_intern("cuda");
    return (KnownFrame){frame};
}

static KnownFrame parse_host(const RkCudaFrameParser *parser, const char *text)
{
    g_auto(GStrv) parts = match(parser, HOST, text);
    if (!parts) {
        return (KnownFrame){0};
    }
    KnownFrame known = {0};
    g_auto(GStrv) old = match(parser, OLD_HOST, parts[1]);
    if (old) {
        known = (KnownFrame){{keep_function(parser, old[2]), .module = keep(old[1])}, true};
    } else if (*parts[2] && !*parts[3] && rk_regexes_match(parser->patterns, PATH, parts[1])) {
        known = (KnownFrame){{.module = keep(parts[1])}, true};
    } else {
        known.frame = parse_place(parser, parts[1]);
        known.frame.module = *parts[3] ? keep(parts[3]) : known.frame.module;
    }
    uint64_t return_address = g_ascii_strtoull(parts[2], NULL, 16);
    known.frame.address = return_address - (return_address > 0);
    return known;
}

static KnownFrame recall(const RkCudaFrameParser *parser, GHashTable *frames, const char *text,
                         KnownFrame (*parse)(const RkCudaFrameParser *, const char *))
{
    const KnownFrame *known = g_hash_table_lookup(frames, text);
    KnownFrame result = known ? *known : parse(parser, text);
    if (!known) {
        g_hash_table_insert(frames, g_strdup(text), g_memdup2(&result, sizeof result));
    }
    return result;
}

RkFrame rk_cuda_frame_parse_device(RkCudaFrameParser *parser, const char *text)
{
    return recall(parser, parser->device_frames, text, parse_device).frame;
}

RkFrame rk_cuda_frame_parse_host(RkCudaFrameParser *parser, const char *text, bool *is_old)
{
    KnownFrame known = recall(parser, parser->host_frames, text, parse_host);
    *is_old |= known.is_old;
    if (*is_old && !known.frame.module && !known.frame.file) {
        known.frame.module = g_steal_pointer(&known.frame.function);
    }
    return known.frame;
}

void rk_cuda_frame_continue(RkCudaFrameParser *parser, RkFrame *frame, const char *text)
{
    g_auto(GStrv) place = strchr(text, ':') ? match(parser, FILE_ONLY, text) : NULL;
    if (place) {
        set_line(frame, place[1], place[2]);
    } else if (*text) {
        frame->module = keep(text);
    }
}
