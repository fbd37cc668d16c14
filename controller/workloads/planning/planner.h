// What controller/run asks of a workload. All else that it needs is in the workload's catalog.
#pragma once

#include "controller/fleet/fleet.h"
#include "journal.pb-c.h"

// What the default number of connections follows from.
struct connection_demand {
    uint32_t per_unit;
    double busy_when_simulated; // on average; 0 if the workload would keep any number busy
};

struct workload_planner {
    // Finds the data for `*units` (0 for any number), and sets that to as many as there are. Names
    // the schema in `database`. The caller frees `*dataset`, which may stay NULL.
    bool (*survey)(struct fleet *fleet, Pb__Database *database, uint32_t *units,
                   Pb__DatasetInfo **dataset, struct error *error);
    // Adds the catalog and the workload's own fields to header->workload, from its own settings.
    struct connection_demand (*plan)(const void *settings, Pb__Header *header, struct arena *arena);
    // Visits those of its options whose planned value may differ from the one given.
    void (*list_settings)(const Pb__Workload *workload, option_visitor *visit, void *context);
    // Puts into the database what the run needs there. A rehearsal must change nothing, so it
    // alters the workload to do without.
    bool (*install)(struct fleet *fleet, const Pb__Database *database, Pb__Workload *workload,
                    bool rehearsal, struct error *error);

    // The workload's own files in the result folder. If it keeps none, `*log` stays NULL and the
    // other two are not called. The log gets every report that is not about the run as such.
    bool (*open_log)(void **log, const char *folder, const Pb__Header *header, struct error *error);
    bool (*add_to_log)(void *log, const Pb__Report *report, struct error *error);
    bool (*close_log)(void *log, struct error *error);
};
