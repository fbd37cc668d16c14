// Tells a stall from the normal silence between the commits of slow transactions. Part of a
// summary. Starts as {0}, and grows by an entry for each type and second with a slow transaction.
#pragma once

#include "common/measure/interval.h"

struct summary;

struct slow_endings {
    size_t count;
    struct slow_ending *items; // in time order
    double longest_sleep_us;
};

void slow_endings_add_second(struct slow_endings *endings, const Pb__Interval *interval);
void slow_endings_fini(struct slow_endings *endings);

// Whether the workload's own transactions explain that nothing committed between two moments. They
// do if the gap looks usual: some type often takes that long, all that were under way may have done
// so at once, and none took unusually long meanwhile. They also do if their variation could have
// made the gap by chance. They never do if another session's lock was seen in the way.
bool usual_latency_explains(const struct summary *summary, int64_t from_ns, int64_t to_ns,
                            bool is_over);
