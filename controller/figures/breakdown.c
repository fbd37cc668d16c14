#include "controller/figures/breakdown.h"

#include <math.h>

static double part_us(const Pb__TimeSplit *time, enum time_part part)
{
    const uint64_t parts_us[TIME_PARTS] = {
        [PART_DATABASE] = time->database_us,
        [PART_RETRIES] = time->retry_us,
        [PART_CONNECTION_WAIT] = time->connection_wait_us,
        [PART_LOOP_LAG] = time->loop_lag_us,
    };
    return (double)parts_us[part];
}

double time_part_percent(const Pb__TimeSplit *time, enum time_part part)
{
    double total_us = time_split_total_us(time);
    return total_us > 0 ? 100 * part_us(time, part) / total_us : NAN;
}

double time_part_mean_us(const Pb__TimeSplit *time, enum time_part part, uint64_t completed)
{
    return completed > 0 ? part_us(time, part) / (double)completed : NAN;
}

double breakdown_mix_percent(const struct summary *summary, size_t type)
{
    return 100 * (double)outcomes_completed(&summary->transactions[type].measured.outcomes) /
           fmax(1, (double)summary_completed(summary));
}

struct left_out breakdown_left_out(const struct summary *summary)
{
    struct left_out ages = {0};
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        spread_add(&ages.open_at_end_us, &summary->transactions[type].open_at_end_us.spread);
        spread_add(&ages.unfinished_us, &summary->transactions[type].unfinished_us.spread);
    }
    return ages;
}
