// The measurements of interval.proto in memory, where they are recorded and merged: over loops,
// over agents, or over seconds. That file defines each field. One thread at a time.
#pragma once

#include "catalog.pb-c.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/measure/replica_lags.h"
#include "common/measure/tally.h"

enum {
    LINE_COUNT_BINS = 11,
    SERVICE_SLOTS = 50,
    // The most SQLSTATEs that are counted apart. Further ones share the last group.
    MAX_ERROR_GROUPS = 32,
    // The most bytes that the commands' histograms may take in one message. Beyond that they are
    // sent with less precision, but no sample is dropped.
    MAX_COMMAND_BYTES = 1 << 20,
};

#define SERVICE_SLOT_NS (NS_PER_S / SERVICE_SLOTS)

struct endpoint_tally {
    Pb__Outcomes outcomes;
    uint64_t leading_count;
    struct histogram latency_us;
};

struct replica_service {
    uint64_t cancelled, diverted, lost_connections;
    uint64_t served, waited, down;
};

struct error_group {
    char sqlstate[6];
    uint64_t count;
    char sample[256];
};

struct interval {
    Pb__InputCounts inputs;
    Pb__RateCounts rate;
    int64_t last_ending_ns;
    uint64_t finished_units;
    uint64_t orders_by_line_count[LINE_COUNT_BINS];
    struct service_bits {
        uint64_t served, waited, lost, dialing, failed, unacknowledged;
    } service[MAX_ENDPOINTS];
    struct replica_lags replica_lags;
    struct replica_service replica_service[MAX_ENDPOINTS];
    size_t error_count;
    struct error_group errors[MAX_ERROR_GROUPS];
    struct histogram loop_lag_us;
    struct histogram connection_wait_us;
    struct histogram backlog_us;
    size_t endpoint_count;
    // Each endpoint's transactions that count in the measured interval.
    struct endpoint_tally *endpoints;
    struct endpoint_tally *unmeasured_endpoints;
    size_t type_count;
    struct tally *unmeasured;
    struct tally measured[];
};

// Figures for each endpoint are kept only if there are several. Replicas count as endpoints.
struct interval *interval_new(size_t type_count, size_t endpoint_count);
// Allocates histograms for the times of the catalog's SQL commands. Without this call, the interval
// drops those times.
void interval_time_commands(struct interval *interval, const Pb__Catalog *catalog);
void interval_free(struct interval *interval);
void interval_reset(struct interval *interval);

void interval_count_error(struct interval *interval, const char *sqlstate, const char *sample,
                          uint64_t count);

Pb__Interval *interval_to_message(const struct interval *interval, uint32_t second,
                                  struct arena *arena);
bool interval_message_is_valid(const Pb__Interval *message, size_t type_count);
// `message` must be valid. Endpoints beyond those of `to` are left out.
void interval_add_message(struct interval *to, const Pb__Interval *message);

struct service_slot {
    int64_t start_ns; // since the start of the run
    bool served, waited, lost, dialing, failed, unacknowledged;
};

// Returns the message's Service entry for that endpoint. It is never NULL: an endpoint without an
// entry was idle, and gets one with no bits set.
const Pb__Service *service_of(const Pb__Interval *message, uint32_t endpoint);
struct service_slot service_slot(const Pb__Service *service, uint32_t second, uint32_t slot);
