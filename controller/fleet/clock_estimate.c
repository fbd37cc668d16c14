#include "controller/fleet/clock_estimate.h"

#define LATEST_CLOCK_NS (INT64_MAX / 2)

enum {
    NS_PER_NS_OF_DRIFT = 10000 // 100 parts per million, the tolerance of two ordinary crystals
};

struct clock_mapping clock_estimate_at(const struct clock_estimate *estimate, int64_t now_ns)
{
    struct clock_mapping mapping = estimate->best;
    mapping.uncertainty_ns += (now_ns - estimate->measured_ns) / NS_PER_NS_OF_DRIFT;
    return mapping;
}

// We answered at some moment between the agent's two readings, however uneven the two ways were.
bool clock_estimate_add(struct clock_estimate *estimate, const Pb__RoundTrip *trip, int64_t now_ns)
{
    if (trip->sent_ns < 0 || trip->received_ns < trip->sent_ns ||
        trip->received_ns > LATEST_CLOCK_NS || trip->answered_ns < 0 || trip->answered_ns > now_ns)
        return false;
    int64_t half_trip_ns = (trip->received_ns - trip->sent_ns + 1) / 2;
    struct clock_estimate offered = {
        .is_known = true,
        .best = {trip->sent_ns + half_trip_ns - trip->answered_ns, half_trip_ns},
        .measured_ns = trip->answered_ns,
    };
    if (!estimate->is_known || clock_estimate_at(&offered, now_ns).uncertainty_ns <
                                   clock_estimate_at(estimate, now_ns).uncertainty_ns)
        *estimate = offered;
    return true;
}
