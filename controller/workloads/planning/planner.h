// What controller/run asks of a workload. All else that it needs is in the workload's catalog.
#pragma once

#include "controller/fleet/fleet.h"
#include "journal.pb-c.h"

// What the default number of connections follows from.
struct connection_demand {
    uint32_t per_unit;
    double busy_when_simulated; // on average; 0 if the workload would keep any number busy
    // If not 0, the units are clients with a connection each, so many by default without a rate.
    uint32_t clients_per_agent;
};

struct workload_survey {
    uint32_t units;           // at first those wanted (0 for any number), then as many as there are
    Pb__DatasetInfo *dataset; // may stay NULL; the caller frees it
};

struct workload_planner {
    // Finds the workload's data, and may name their schema in `database`.
    bool (*survey)(const void *settings, struct fleet *fleet, Pb__Database *database,
                   struct workload_survey *found, struct error *error);
    // Adds the catalog and the workload's own fields to header->workload, from its own settings.
    struct connection_demand (*plan)(const void *settings, Pb__Header *header, struct arena *arena);
    // Visits those of its options whose planned value may differ from the one given.
    void (*list_settings)(const Pb__Workload *workload, option_visitor *visit, void *context);
    // Puts into the database what the run needs there. A rehearsal must change nothing, so it
    // alters the workload to do without.
    bool (*install)(const void *settings, struct fleet *fleet, const Pb__Database *database,
                    Pb__Workload *workload, bool rehearsal, struct error *error);
    // Gives the agents what is too large for the plan; also when simulated. It may be NULL.
    bool (*send_inputs)(const Pb__Header *header, struct fleet *fleet, struct error *error);

    // The workload's own files; `folder` is the result's, or NULL. If it keeps none open, `*log`
    // stays NULL and the other two are not called. The log gets every report that is not about the
    // run as such.
    bool (*open_log)(const void *settings, void **log, const char *folder, const Pb__Header *header,
                     struct error *error);
    bool (*add_to_log)(void *log, const Pb__Report *report, struct error *error);
    bool (*close_log)(void *log, struct error *error);

    // Whether another group, which writes to the same database, may change what this one's audit
    // counts. NULL for a workload without an audit.
    bool (*shares_tables)(const Pb__Header *own, const Pb__Header *other, bool writes_unseen);
};
