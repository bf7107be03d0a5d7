#include "front_end/dumps/dump_sites.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/stacks/group_sites.h"

enum {
    MAX_FRAMES = 256, // The innermost.
    MAX_SITES = 4096, // Of one dump.
    MAX_NAME = 1024,
};

struct RkDumpSites {
    RkGlue *glue;
    RkSourceCache *sources;
    GArray *table;
    GHashTable *ids; // From the bytes of Identities.
};

// A pickle has each text once, so its address stands for it.
typedef struct {
    const char *name, *file;
    int64_t line;
} Identity;

static guint hash_identities(gconstpointer key)
{
    size_t size;
    const Identity *frames = g_bytes_get_data((GBytes *)key, &size);
    guint hash = 0;
    for (size_t i = 0; i < size / sizeof *frames; i++) {
        hash = (hash * 31 + GPOINTER_TO_UINT(frames[i].name)) * 31 + (guint)frames[i].line;
    }
    return hash;
}

RkDumpSites *rk_dump_sites_new(void)
{
    RkDumpSites sites = {
        rk_glue_new(), rk_source_cache_new(), NULL,
        g_hash_table_new_full(hash_identities, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL)};
    return g_memdup2(&sites, sizeof sites);
}

void rk_dump_sites_free(RkDumpSites *sites)
{
    rk_glue_free(sites->glue);
    rk_source_cache_free(sites->sources);
    g_hash_table_unref(sites->ids);
    g_free(sites);
}

void rk_dump_sites_begin(RkDumpSites *sites, GArray *table)
{
    sites->table = table;
    g_hash_table_remove_all(sites->ids);
}

static const char *intern(RkDatum frame, const char *key)
{
    char text[MAX_NAME];
    return rk_text_intern(rk_datum_text(rk_datum_get(frame, key), text, sizeof text));
}

// With TORCH_NCCL_TRACE_CPP_STACK a traceback also has PyTorch's and CPython's own frames.
static bool is_python(const char *file)
{
    return !g_regex_match_simple("^(\\?\\?|)$|\\.(c|cc|cpp|cu|h|hpp|S|so[.0-9]*)$", file,
                                 G_REGEX_RAW, 0);
}

// Returns the Python frames, outermost first.
static GArray *describe(RkItems frames)
{
    GArray *described = rk_frames_new();
    for (uint32_t i = frames.count; i-- > 0;) {
        int64_t line = rk_datum_integer(rk_datum_get(frames.items[i], "line"), 0);
        RkFrame frame = {intern(frames.items[i], "name"), intern(frames.items[i], "filename"),
                         .language = rk_text_intern("python"), .line = CLAMP(line, 0, INT32_MAX)};
        if (frame.function && frame.file &&
            (g_str_has_suffix(frame.file, ".py") || is_python(frame.file))) {
            g_array_append_val(described, frame);
        }
    }
    return described;
}

static uint32_t add_site(const RkDumpSites *sites, RkItems frames, int64_t made_us)
{
    g_autoptr(GArray) described = describe(frames);
    g_autoptr(GArray) rows = rk_group_site_rows(sites->glue, described);
    RK_FOREACH_VALUE (RkSiteFrame, row, rows) {
        // A dump may be someone else's, and must not bring just any file into a report.
        if (made_us && g_str_has_suffix(row->frame.file, ".py")) {
            rk_source_cache_fill(sites->sources, &row->frame, 0, made_us);
        }
    }
    return rk_sites_add(sites->table, rows);
}

static const char *address_of(RkDatum frame, const char *key)
{
    RkDatum text = rk_datum_get(frame, key);
    return text.kind == RK_DATUM_TEXT ? text.text : NULL;
}

uint32_t rk_dump_sites_add(RkDumpSites *sites, RkDatum frames, int64_t made_us)
{
    RkItems items = rk_datum_items(frames, RK_DATUM_LIST);
    items.count = MIN(items.count, MAX_FRAMES);
    if (!items.count) {
        return 0;
    }
    Identity identities[MAX_FRAMES];
    for (uint32_t i = 0; i < items.count; i++) {
        RkDatum frame = items.items[i];
        identities[i] = (Identity){address_of(frame, "name"), address_of(frame, "filename"),
                                   rk_datum_integer(rk_datum_get(frame, "line"), 0)};
    }
    g_autoptr(GBytes) key = g_bytes_new(identities, items.count * sizeof *identities);
    gpointer id = NULL;
    if (!g_hash_table_lookup_extended(sites->ids, key, NULL, &id) &&
        g_hash_table_size(sites->ids) < MAX_SITES) {
        id = GUINT_TO_POINTER(add_site(sites, items, made_us));
        g_hash_table_insert(sites->ids, g_steal_pointer(&key), id);
    }
    return GPOINTER_TO_UINT(id);
}
