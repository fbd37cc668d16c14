#include "common/measure/latency_parts.h"

#define SUM(field) .sum_offset = offsetof(Pb__TimeSplit, field)
#define SUM_AND_HISTOGRAM(field) SUM(field), .histogram_offset = offsetof(Pb__Tally, field)

const struct latency_part_row latency_parts[] = {
    [PART_DATABASE] = {"database", "database", "the last attempt, network included",
                       SUM_AND_HISTOGRAM(database_us)},
    [PART_RETRIES] = {"retry", "retries", "attempts that ended in a conflict", SUM(retry_us)},
    [PART_CONNECT] = {"connect", "login", "opening the transaction's own connection",
                      SUM_AND_HISTOGRAM(connect_us), .needs = "--reconnect (-C) and a database"},
    [PART_SLEEP] = {"sleep", "sleep", "pauses that the script asked for", SUM(sleep_us),
                    .needs = "\\sleep"},
    [PART_CONNECTION_WAIT] = {"connection_wait", "connection wait",
                              "queued for one of the pool's connections",
                              SUM_AND_HISTOGRAM(connection_wait_us)},
    [PART_LOOP_LAG] = {"loop_lag", "loop lag",
                       "how late the agent's event loop started it: the client's own share",
                       SUM(loop_lag_us)},
};

double time_split_total_us(const Pb__TimeSplit *time)
{
    double total_us = 0;
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        total_us += (double)*latency_part_sum_us(time, part);
    return total_us;
}
