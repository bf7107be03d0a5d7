#include "common/base/truth_values.h"

#include "common/base/text.h"

char *rk_truth_negate(const char *condition)
{
    return g_strdup_printf("(%s)==0", condition);
}

bool rk_truth_parse(const char *value)
{
    // The user may have chosen another output radix.
    return rk_text_matches(value, "1 0x1 01 true .TRUE. True np.True_ tensor(True)");
}
