/* Opens each resource once for each key and process. */
#include "resource.h"

#include "hash.h"
#include "platform/thread.h"

typedef struct Resource {
    const ProcstartType *type;
    const guint8 *key;
    gsize key_size;
    PstMutex
        *lock; /* held while it opens, so that a second thread waits and does not open it too */
    gpointer value;
    struct Resource *older;
} Resource;

typedef struct {
    guint fork_count;
    GHashTable *by_key;
    Resource *newest;
} Cache;

static Cache *cache; /* atomic, and changed under the registry's lock */

static guint hash_resource(gconstpointer data) {
    const Resource *resource = data;
    return pst_hash_bytes(resource->key, resource->key_size);
}

static gboolean is_same_resource(gconstpointer first, gconstpointer second) {
    const Resource *a = first;
    const Resource *b = second;
    return a->type == b->type && a->key_size == b->key_size &&
           memcmp(a->key, b->key, a->key_size) == 0;
}

static Cache *get_cache(void) {
    if (cache == NULL || cache->fork_count != pst_get_fork_count()) {
        Cache *fresh = g_new(Cache, 1);
        *fresh =
            (Cache){pst_get_fork_count(), g_hash_table_new(hash_resource, is_same_resource), NULL};
        pst_keep_reachable(cache);
        g_atomic_pointer_set(&cache, fresh);
    }
    return cache;
}

static Resource *find_or_add(const ProcstartType *type, const guint8 *key, gsize size) {
    Resource wanted = {.type = type, .key = key, .key_size = size};
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_REGISTRY));
    GHashTable *by_key = get_cache()->by_key;
    Resource *resource = g_hash_table_lookup(by_key, &wanted);
    if (resource == NULL) {
        resource = g_memdup2(&wanted, sizeof wanted);
        resource->key = g_memdup2(key, size);
        resource->lock = pst_mutex_new();
        g_hash_table_add(by_key, resource);
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_REGISTRY));
    return resource;
}

gpointer pst_resource_get(const ProcstartType *type, const void *key, const guint8 *encoded,
                          gsize size, GError **error) {
    Resource *resource = find_or_add(type, encoded, size);
    pst_mutex_lock(resource->lock);
    if (resource->value == NULL && type->from(key, &resource->value, error)) {
        pst_mutex_lock(pst_global_mutex(PST_MUTEX_REGISTRY));
        Cache *current = get_cache();
        resource->older = current->newest;
        current->newest = resource;
        pst_mutex_unlock(pst_global_mutex(PST_MUTEX_REGISTRY));
    }
    gpointer value = resource->value;
    pst_mutex_unlock(resource->lock);
    return value;
}

static Resource *take_newest(void) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_REGISTRY));
    Resource *resource = cache->fork_count == pst_get_fork_count() ? cache->newest : NULL;
    if (resource != NULL)
        cache->newest = resource->older;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_REGISTRY));
    return resource;
}

void pst_resources_close(void) {
    if (g_atomic_pointer_get(&cache) == NULL)
        return;
    for (Resource *resource = take_newest(); resource != NULL; resource = take_newest()) {
        pst_mutex_lock(resource->lock);
        resource->type->release(&resource->value);
        resource->value = NULL;
        pst_mutex_unlock(resource->lock);
    }
}
