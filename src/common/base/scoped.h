/* scoped.h: the loop and cleanup helpers that GLib 2.68 lacks. */
#pragma once

#include <glib.h>
#include <unistd.h>

/** Returns the length of @list, for which NULL is an empty one. */
static inline size_t rk_list_length(const GPtrArray *list)
{
    return list ? list->len : 0;
}

/** Runs the next statement with `Type *item` set to each element of the GPtrArray @array, which may
 * be NULL. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type and a declared name cannot be parenthesised.
#define RK_FOREACH(Type, item, array)                                                              \
    for (Type * item, *item##_index = NULL;                                                        \
         GPOINTER_TO_SIZE(item##_index) < rk_list_length(array) &&                                 \
         (item = (array)->pdata[GPOINTER_TO_SIZE(item##_index)], 1);                               \
         item##_index = GSIZE_TO_POINTER(GPOINTER_TO_SIZE(item##_index) + 1))
// NOLINTEND(bugprone-macro-parentheses)

/** Closes *@fd unless it is negative, and makes it -1. */
static inline void rk_close(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}

/** Marks an int as a descriptor that is closed when it leaves scope. */
#define rk_autofd __attribute__((cleanup(rk_close)))

/** Runs the next statement with `Type *item` pointing at each element of the GArray @array. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type and a declared name cannot be parenthesised.
#define RK_FOREACH_VALUE(Type, item, array)                                                        \
    for (Type *item = (Type *)(array)->data; item && item < (Type *)(array)->data + (array)->len;  \
         item++)
// NOLINTEND(bugprone-macro-parentheses)

/** Returns a new GPtrArray of the @count pointers at @items. It does not own what they point to. */
static inline GPtrArray *rk_list_from(const void *const *items, size_t count)
{
    GPtrArray *list = g_ptr_array_sized_new(count);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(list, (gpointer)items[i]);
    }
    return list;
}

/** The same for the pointers that are given as arguments. */
#define RK_LIST(...)                                                                               \
    rk_list_from((const void *[]){__VA_ARGS__},                                                    \
                 sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *))
