// The CPU and disk activity of the hosts named with --watch-host, second by second. It is part of a
// summary, and grows by sixteen bytes a second for each host. A figure that the samples do not give
// is NAN, never 0.
#pragma once

#include "controller/figures/figure_table.h"
#include "host.pb-c.h"

enum host_measure {
    HOST_CPU,    // the share of all cores' time that was busy, 0 to 1
    HOST_IOWAIT, // the share of all cores' time that was idle while waiting for a disk
    HOST_READS,  // bytes read from disks per second
    HOST_WRITES,
    HOST_MEASURES,
};

// One watched host's measures for each second of the run. Initialise it with {0}.
struct host_series {
    Pb__HostSample latest; // its `cores` is 0 until the first sample has come
    size_t second_count;
    float (*seconds)[HOST_MEASURES];
};

// `recorded_s` is how many seconds of the run the journal has had so far.
void host_series_add(struct host_series *series, const Pb__HostSample *sample, uint32_t recorded_s);
void host_series_fini(struct host_series *series);
double host_in_second(const struct host_series *series, enum host_measure measure, size_t second);
// The mean of one host's measure over the measured interval. It is NAN if the samples miss more
// than a tenth of the interval.
double host_mean(const struct summary *summary, size_t host, enum host_measure measure);
// Returns the index of the watched host with the highest mean of `measure`. If no host has a mean,
// it returns the number of watched hosts.
size_t host_with_most(const struct summary *summary, enum host_measure measure);

// Each of these figures is that of the watched host where it is highest. It is unknown if it is
// unknown for any watched host.
extern const struct figure_row host_cpu_row, host_iowait_row;
