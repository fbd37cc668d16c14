#include "common/base/random.h"

#include <stdlib.h>

uint64_t random_unpredictable(void)
{
    uint64_t bits;
    arc4random_buf(&bits, sizeof bits);
    return bits;
}
