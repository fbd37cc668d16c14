// Compares the database servers' own statistics between sides. They help to explain a change, and
// are not judged as better or worse.
#pragma once

#include "controller/figures/server_names.h"
#include "controller/render/document.h"

#include <jansson.h>

struct side;

// The server's statistics, summed over the runs of one side of a comparison. It starts as {0}.
struct side_server {
    struct {
        double sum;
        size_t runs;
    } figures[NAMED_SERVER_FIGURES];
    // The largest share of a measured interval that the statistics do not cover.
    double most_uncovered;
    size_t watched_runs;
    // For each wait event, its share of the sessions, summed over the runs.
    struct side_tally *waits;
    struct side_tally *causes; // for each cause of slowness, how many runs were diagnosed with it
};

// Adds one run's server statistics and diagnosis to the sums. New list entries live in the arena.
void side_server_add_run(struct side_server *server, const struct summary *summary,
                         struct arena *arena);

// Adds the table of server statistics, unless no side has any.
void servers_add_to_comparison(struct document *document, const struct side *sides, size_t count);
// Returns the server statistics of a comparison as JSON. `sides` must have exactly two elements.
json_t *servers_comparison_json(const struct side *sides);
// Returns one side's server statistics as JSON.
json_t *side_server_json(const struct side_server *server);
