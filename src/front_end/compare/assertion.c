#include "front_end/compare/assertion.h"

size_t rk_assertions_find_place(const GArray *assertions, size_t index)
{
    const char *const *at = rk_assertion_at(assertions, index)->at;
    size_t first = 0;
    while (!g_str_equal(rk_assertion_at(assertions, first)->at[0], at[0]) ||
           !g_str_equal(rk_assertion_at(assertions, first)->at[1], at[1])) {
        first++;
    }
    return first;
}
