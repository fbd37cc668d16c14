// Why a run was slow, from its figures. It reports what was seen, and finds nothing in a healthy
// run. docs/reference/diagnosis.md describes the causes. Texts live as long as the arena. They are
// printable, but need escaping for markup.
#pragma once

#include "controller/figures/timeline.h"

#include <jansson.h>

enum {
    MOST_CAUSES = 3
};

// The remedy for a queue behind a pooler, whose pool size the run cannot see.
#define POOLER_REMEDY \
    "Raise the pooler's pool size first, because connections beyond it only queue in the pooler."

struct cause {
    const char *name;   // the cause's name in result.json; NULL if no cause was found
    const char *detail; // the evidence: a sentence without its full stop
    const char *remedy;
    // The share of the transactions' time that this cause explains, from 0 to 1. For some causes it
    // is an estimate.
    double share;
};

struct diagnosis {
    size_t count;
    struct cause causes[MOST_CAUSES]; // the largest first
};

// Finds the largest causes of slowness in the run's measured interval.
struct diagnosis diagnosis_of(const struct summary *summary, struct arena *arena);
// Adds the key "diagnosis".
void diagnosis_put(json_t *object, const struct diagnosis *diagnosis);

// A stall or a dip in throughput, with the cause that the server's statistics show for that time.
struct slow_moment {
    int64_t from_ns;
    int64_t to_ns;
    const char *cause; // the name of a cause; NULL if the samples show none
    const char *label; // a few words for a chart; NULL without a cause
};

struct slow_moment diagnosis_of_moment(const struct summary *summary, int64_t from_ns,
                                       int64_t to_ns, struct arena *arena);
// Sets `*found` to the stalls and the dips in throughput whose cause is known, the longest first,
// and returns their number.
size_t diagnosis_slow_moments(const struct summary *summary, const struct timeline *timeline,
                              struct slow_moment **found, struct arena *arena);
