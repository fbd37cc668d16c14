// Compares the database servers' own statistics between sides. They help to explain a change, and
// are not judged as better or worse.
#pragma once

#include "controller/figures/server_names.h"
#include "controller/render/document.h"

#include <jansson.h>

struct side;

// Sums over the runs of a side. Starts as {0}.
struct side_server {
    struct {
        double sum;
        size_t runs;
    } figures[NAMED_SERVER_FIGURES];
    double most_uncovered; // the largest share of a run that the server's totals missed
    size_t watched_runs;
    struct side_tally *waits;  // sums of shares
    struct side_tally *causes; // counts of the runs with that diagnosis
};

// What it keeps lives in the arena.
void side_server_add_run(struct side_server *server, const struct summary *summary,
                         struct arena *arena);

// Adds the table of server statistics, unless no side has any.
void servers_add_to_comparison(struct document *document, const struct side *sides, size_t count);
// The JSON for exactly two sides.
json_t *servers_comparison_json(const struct side *sides);
// The JSON for one side.
json_t *side_server_json(const struct side_server *server);
