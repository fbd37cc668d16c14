// A histogram that passes validation must merge, give sane percentiles and encode validly again.
#include "common/base/message.h"
#include "common/measure/histogram.h"
#include "tests/fuzz/fuzzer.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct histogram histogram;
    Pb__Histogram *message = pb__histogram__unpack(NULL, size, data);
    if (message && histogram_message_is_valid(message)) {
        struct arena arena = {0};
        histogram_add_message(&histogram, message);
        assert(histogram.spread.count == message->count);
        assert(histogram_percentile(&histogram, 50) <= histogram_percentile(&histogram, 100));
        assert(histogram_percentile(&histogram, 100) <= message->max);
        assert(histogram_message_is_valid(histogram_to_message(&histogram, &arena)));
        histogram_reset(&histogram);
        arena_clear(&arena);
    }
    message_free(message);
    return 0;
}
