#include "controller/study/order.h"

size_t study_variant_at(size_t count, size_t round, size_t place)
{
    if (count % 2 == 1 && round / count % 2 == 1)
        place = count - 1 - place;
    // The first round is 0, 1, count - 1, 2, count - 2, ...
    size_t first = place % 2 == 1 ? (place + 1) / 2 : count - place / 2;
    return (first + round) % count;
}
