// Chooses the duration of a captured workload, and the rate and connections of each group. It
// leaves margins so that random arrivals neither use up the rows of a script that inserts, nor
// leave a group without any transaction.
#include "controller/capture/capture.h"

#include "common/base/bounds.h"

#include <math.h>
#include <sys/param.h>

// By the Chernoff bound, a Poisson count with the mean (sqrt(n) - MARGIN)^2 reaches n with a
// probability below exp(-2 MARGIN^2), which is less than one in a million.
#define MARGIN 2.7

enum {
    MOST_CONNECTIONS = 64, // the most connections that one group gets
    // With fewer expected Poisson arrivals than this, the probability of none at all is above one
    // in a million. Such a group gets evenly spaced arrivals instead.
    FEWEST_POISSON_ARRIVALS = 14,
};

uint64_t shape_weight(const struct shape *shape)
{
    return MAX(shape->count.transactions / (1 + shape->group->kept / MAX_SCRIPT_WEIGHT), 1);
}

// The probability that a transaction of the shape's group runs this script.
static double share_of(const struct capture *capture, const struct shape *shape)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < capture->script_count; i++)
        sum += capture->shapes[i]->group == shape->group ? shape_weight(capture->shapes[i]) : 0;
    return (double)shape_weight(shape) / (double)sum;
}

// The highest expected number of transactions that the shape's group may draw with almost no risk
// of using up this script's rows. The draws include one that each client makes ahead of time, to
// reserve its row.
static double affordable_draws(const struct capture *capture, const struct shape *shape)
{
    return pow(sqrt((double)shape->row_count) - MARGIN, 2) / share_of(capture, shape);
}

// Rounds a rate down to the three decimals that workload.ini gives it, and keeps it within the
// limits of --rate.
static double as_written(double rate_tps)
{
    return fmin(fmax(floor(1000 * rate_tps) / 1000, MIN_RATE_TPS), MAX_RATE_TPS);
}

static double observed_tps(const struct capture *capture, const struct capture_group *group)
{
    return (double)group->kept / capture_seconds(capture);
}

static void choose_connections(struct capture *capture)
{
    for (size_t i = 0; i < capture->script_count; i++) {
        const struct shape *shape = capture->shapes[i];
        struct capture_group *group = shape->group;
        double most = group->connections ? group->connections : MOST_CONNECTIONS;
        // Each client reserves a row ahead of time. Limit the clients so that those reservations
        // take at most half of the draws that the script's rows allow.
        if (shape_is_picked_once(shape))
            most = fmin(most, affordable_draws(capture, shape) / 2);
        group->connections = (uint32_t)fmax(fmin(group->most_sessions, most), 2);
    }
}

// Returns the longest run in which no script that inserts runs out of rows at the observed rates,
// but at most the log's length. It notes the script that sets the limit, if any.
static double find_longest_run_s(struct capture *capture)
{
    double longest_s = fmin(capture_seconds(capture), MAX_PHASE_S);
    for (size_t i = 0; i < capture->script_count; i++) {
        const struct shape *shape = capture->shapes[i];
        if (!shape_is_picked_once(shape))
            continue;
        double rows_s = (affordable_draws(capture, shape) - shape->group->connections) /
                        fmax(observed_tps(capture, shape->group), MIN_RATE_TPS);
        if (rows_s < longest_s) {
            longest_s = rows_s;
            capture->limiting_script = shape;
        }
    }
    return longest_s;
}

void capture_choose_pacing(struct capture *capture)
{
    choose_connections(capture);
    double longest_s = find_longest_run_s(capture);
    // A run lasts whole seconds. If the rows last for less than one, the rates are lowered so that
    // they last one.
    double duration_s = floor(fmax(longest_s, 1));
    capture->duration_s = (int64_t)duration_s;
    capture->rate_factor = fmin(longest_s, 1);
    for (size_t i = 0; i < capture->script_count; i++) {
        struct capture_group *group = capture->shapes[i]->group;
        group->rate_tps =
            as_written(fmax(observed_tps(capture, group) * capture->rate_factor, 1 / duration_s));
        group->has_even_arrivals = group->rate_tps * duration_s < FEWEST_POISSON_ARRIVALS;
    }
}
