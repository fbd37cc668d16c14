#include "controller/figures/hosts.h"

#include "common/base/clock.h"
#include "controller/figures/summary.h"

#include <stdlib.h>
#include <sys/param.h>

#define LEAST_COVERAGE 0.9

enum {
    // While a silent agent holds up the merging of seconds, host samples run ahead of the journal.
    // A sample that is further ahead than this must be damaged.
    MOST_SECONDS_AHEAD = 24 * 3600
};

// Returns how much a counter grew. It is NAN if the counter fell, as when the host was restarted or
// a disk was removed.
static double growth(uint64_t before, uint64_t after)
{
    return after >= before ? (double)(after - before) : NAN;
}

static void measure_between(const Pb__HostSample *before, const Pb__HostSample *after,
                            float measures[HOST_MEASURES])
{
    // Linux can reclassify iowait ticks as idle afterwards, so either counter may fall. Only their
    // sum is reliable.
    double busy = growth(before->busy_ticks, after->busy_ticks);
    double resting =
        growth(before->idle_ticks + before->iowait_ticks, after->idle_ticks + after->iowait_ticks);
    double iowait = fmin(fmax(growth(before->iowait_ticks, after->iowait_ticks), 0), resting);
    double seconds = after->disks > 0 && after->disks == before->disks
                         ? clock_seconds(after->at_ns - before->at_ns)
                         : NAN;
    measures[HOST_CPU] = (float)(busy / (busy + resting));
    measures[HOST_IOWAIT] = (float)(iowait / (busy + resting));
    measures[HOST_READS] =
        (float)(growth(before->disk_read_bytes, after->disk_read_bytes) / seconds);
    measures[HOST_WRITES] =
        (float)(growth(before->disk_write_bytes, after->disk_write_bytes) / seconds);
}

static void add_second(struct host_series *series, const float measures[HOST_MEASURES])
{
    size_t count = series->second_count++;
    if ((count & (count + 1)) == 0)
        series->seconds = memory_resize(series->seconds, 2 * count + 1, sizeof *series->seconds);
    for (enum host_measure measure = 0; measure < HOST_MEASURES; measure++)
        series->seconds[count][measure] = measures[measure];
}

// Samples are taken at whole seconds, and once more at the run's end. The counters' growth between
// two samples is spread evenly over the seconds between them.
void host_series_add(struct host_series *series, const Pb__HostSample *sample, uint32_t recorded_s)
{
    int64_t until_s = llround(clock_seconds(sample->at_ns));
    bool is_first = series->latest.cores == 0;
    if (until_s < 0 || until_s > recorded_s + (int64_t)MOST_SECONDS_AHEAD ||
        (!is_first && sample->at_ns <= series->latest.at_ns))
        return;
    float measures[HOST_MEASURES] = {NAN, NAN, NAN, NAN};
    if (!is_first)
        measure_between(&series->latest, sample, measures);
    if (!is_first && (size_t)until_s == series->second_count &&
        series->latest.at_ns < until_s * NS_PER_S)
        return; // the next sample covers this one's time too
    size_t count = MAX((size_t)until_s, series->second_count + !is_first);
    while (series->second_count < count)
        add_second(series, measures);
    series->latest = *sample;
}

void host_series_fini(struct host_series *series)
{
    free(series->seconds);
}

double host_in_second(const struct host_series *series, enum host_measure measure, size_t second)
{
    return second < series->second_count ? (double)series->seconds[second][measure] : NAN;
}

double host_mean(const struct summary *summary, size_t host, enum host_measure measure)
{
    double sum = 0, covered_s = 0;
    for (int64_t second = summary->from_ns / NS_PER_S; second * NS_PER_S < summary->to_ns;
         second++) {
        double value = host_in_second(&summary->hosts[host], measure, (size_t)second);
        double length_s = clock_seconds(MIN((second + 1) * NS_PER_S, summary->to_ns) -
                                        MAX(second * NS_PER_S, summary->from_ns));
        sum += isfinite(value) ? value * length_s : 0;
        covered_s += isfinite(value) ? length_s : 0;
    }
    return covered_s > 0 && covered_s >= LEAST_COVERAGE * summary->measured_s ? sum / covered_s
                                                                              : NAN;
}

size_t host_with_most(const struct summary *summary, enum host_measure measure)
{
    size_t count = summary->header->n_watched_hosts, found = count;
    double most = -1;
    for (size_t host = 0; host < count; host++) {
        double mean = host_mean(summary, host, measure);
        found = mean > most ? host : found;
        most = fmax(most, mean);
    }
    return found;
}

static struct figure_value highest_percent(const struct figure *figure, const struct span *span)
{
    enum host_measure measure = figure->row == &host_cpu_row ? HOST_CPU : HOST_IOWAIT;
    double most = NAN;
    for (size_t host = 0; span->summary && host < span->summary->header->n_watched_hosts; host++) {
        double mean = host_mean(span->summary, host, measure);
        if (isnan(mean))
            return UNKNOWN_VALUE;
        most = fmax(most, mean);
    }
    return value_exact(100 * most);
}

#define NO_HOST "no host was watched throughout; see --watch-host"

const struct figure_row host_cpu_row = {
    "host_cpu", "Host CPU", KEY_ALONE, IN_PERCENT, .value = highest_percent, .absence = NO_HOST};
const struct figure_row host_iowait_row = {
    "host_iowait", "Host I/O wait",          KEY_ALONE,
    IN_PERCENT,    .value = highest_percent, .absence = NO_HOST};
