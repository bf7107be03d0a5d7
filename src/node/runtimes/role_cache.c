#include "node/runtimes/role_cache.h"

#include "common/base/text.h"

typedef struct {
    const char *function, *file, *module, *language;
    bool glue, signal;
    unsigned roles;
} Entry;

static guint entry_hash(gconstpointer data)
{
    const Entry *entry = data;
    return (g_direct_hash(entry->function) * 31 + g_direct_hash(entry->file)) * 31 +
           g_direct_hash(entry->module);
}

static gboolean entry_equal(gconstpointer a, gconstpointer b)
{
    const Entry *x = a, *y = b;
    return x->function == y->function && x->file == y->file && x->module == y->module &&
           x->language == y->language && x->glue == y->glue && x->signal == y->signal;
}

// Like the interned texts that are its keys, the table lasts as long as the process.
unsigned rk_role_cache_obtain(const RkFrame *frame, unsigned (*classify)(const RkFrame *frame))
{
    static GMutex lock;
    static GHashTable *entries;
    Entry key = {frame->function, frame->file, frame->module,
                 frame->language, frame->glue, frame->signal};
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    entries = entries ? entries : g_hash_table_new(entry_hash, entry_equal);
    const Entry *known = g_hash_table_lookup(entries, &key);
    if (known) {
        return known->roles;
    }
    // The address of a text that is not interned may come to hold another.
    Entry lasting = {rk_text_intern(key.function),
                     rk_text_intern(key.file),
                     rk_text_intern(key.module),
                     rk_text_intern(key.language),
                     key.glue,
                     key.signal,
                     classify(frame)};
    if (entry_equal(&key, &lasting)) {
        g_hash_table_add(entries, g_memdup2(&lasting, sizeof lasting));
    }
    return lasting.roles;
}
