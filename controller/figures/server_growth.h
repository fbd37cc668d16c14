// How far a server's counters grew from one sample of an endpoint to the next. The totals and the
// series both take their differences from here.
#pragma once

#include "server.pb-c.h"

#include <stdbool.h>

enum server_counter {
    SERVER_WAL_BYTES,
    SERVER_WAL_RECORD_BYTES,
    SERVER_FULL_PAGE_IMAGES,
    SERVER_CHECKPOINTS_TIMED,
    SERVER_CHECKPOINTS_REQUESTED,
    SERVER_CHECKPOINT_BUFFERS,
    SERVER_BLOCKS_HIT,
    SERVER_BLOCKS_READ,
    SERVER_TRANSACTIONS,
    SERVER_TEMPORARY_BYTES,
    SERVER_CLIENT_WRITES,
    SERVER_EVICTIONS,
    SERVER_AUTOVACUUMS,
    SERVER_COUNTERS,
};

// How much each counter grew up to a sample. Not every sample holds every counter, so each counter
// has its own start time.
struct server_growth {
    int64_t from_ns[SERVER_COUNTERS];
    // An amount is NAN if the sample lacks the counter, or after a restart, a failover or a reset
    // of the statistics.
    double amount[SERVER_COUNTERS];
    // The previous sample came from the same server, with no restart in between.
    bool continues;
    // The time of the previous sample. It is meaningful only if `continues` is true.
    int64_t previous_ns;
};

// The latest readings of one endpoint. Starts as {0}.
struct server_readings {
    Pb__ServerIdentity *identity;
    bool started;
    int64_t at_ns;
    struct counter_reading {
        bool known;
        uint64_t value;
        int64_t at_ns;
    } counters[SERVER_COUNTERS];
    Pb__ServerSample *with_tables;
    int64_t segment_began_ns; // the earliest time at which the current WAL segment can have begun
    bool saw_segment_begin;
};

struct server_growth server_readings_advance(struct server_readings *readings,
                                             const Pb__ServerSample *sample);
// A standby's WAL position advances by replaying what its primary wrote. This sets a standby's
// growth of WAL to 0, so that it is not counted twice.
void server_growth_drop_replayed(struct server_growth *growth, const Pb__ServerSample *sample);
// Frees and forgets the readings, so that the next sample is treated as the first.
void server_readings_clear(struct server_readings *readings);

// Whether both identities are the same server with no restart in between, even at different
// addresses. False if either is NULL.
bool server_is_same(const Pb__ServerIdentity *a, const Pb__ServerIdentity *b);
bool server_is_same_wait(const Pb__WaitEvent *a, const Pb__WaitEvent *b);
// Whether PostgreSQL keeps that counter for each database, and not for the whole server.
bool server_counts_by_database(enum server_counter counter);
// Adds a value to a sum, where NAN means unknown: an unknown value is skipped, and an unknown sum
// is replaced.
void server_add_known(double *sum, double value);
// Returns how many snapshots of the server's sessions were added up in `activity`. It is at least
// 1.
uint32_t server_snapshots(const Pb__Activity *activity);
