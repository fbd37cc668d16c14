// What one second says about the replicas' staleness, in memory. interval.proto defines each field.
#pragma once

#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "interval.pb-c.h"

#include <stdbool.h>

// The sampled lags and the state of each replica. Initialise it with {0}.
struct replica_lags {
    size_t count;
    size_t capacity;
    Pb__ReplicaLag *samples;
    uint64_t oldest_unseen_us[MAX_ENDPOINTS];
    // For each replica, the first reason why its lag could not be read, or NULL.
    char *problems[MAX_ENDPOINTS];
    // Each replica's server, identified by its start time, or 0 if none has answered.
    int64_t servers[MAX_ENDPOINTS];
    bool has_several_servers[MAX_ENDPOINTS];
    Pb__ReplicaFlaw flaws[MAX_ENDPOINTS];
};

void replica_lags_add(struct replica_lags *lags, const Pb__ReplicaLag *sample);
// Notes a replica's state: the age of the oldest commit that it does not show yet, and why its lag
// cannot be read. `problem` may be empty.
void replica_lags_note(struct replica_lags *lags, uint32_t replica, uint64_t oldest_unseen_us,
                       const char *problem);
// Notes which server answered at the replica's address, identified by its start time. A start time
// of 0 is ignored.
void replica_lags_note_server(struct replica_lags *lags, uint32_t replica, int64_t started_unix_us);
// Frees the memory that `lags` holds, and leaves it empty and ready for reuse.
void replica_lags_reset(struct replica_lags *lags);

void replica_lags_to_message(const struct replica_lags *lags, Pb__Interval *message,
                             struct arena *arena);
bool replica_lags_are_valid(const Pb__Interval *message);
void replica_lags_add_message(struct replica_lags *to, const Pb__Interval *message);
