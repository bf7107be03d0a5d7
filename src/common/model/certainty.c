#include "common/model/certainty.h"

const RkEnum rk_certainty_enum = RK_OPEN_ENUM(Certainty, "unknown", "likely", "proven");
