// --rate and the options that go with it.
#pragma once

#include "common/base/bounds.h"
#include "common/cli/options.h"
#include "run.pb-c.h"

struct rate_stage {
    double from_tps;
    double to_tps;
    int64_t length_ns; // 0 for a constant rate that was given without stages
};

enum arrival_process {
    ARRIVALS_POISSON,
    ARRIVALS_EVEN,
};

struct rate_settings {
    const char *text;
    int arrivals;
    int64_t latency_limit_ns;
    // A search that will choose the rates itself sets this before rate_settings_check.
    bool is_varied;
    // Set if --arrivals is only a default for all groups. It is then no error if these settings
    // have no rate.
    bool shares_arrivals;

    // Set by rate_settings_check.
    size_t stage_count; // 0 without a rate
    struct rate_stage stages[MAX_RATE_STAGES];
};

extern const struct option_group rate_options;

// Parses and checks the rate. If it has stages, their total length replaces `*duration_ns`. Failure
// means that the user's settings are wrong.
bool rate_settings_check(struct rate_settings *settings, const struct invocation *invocation,
                         int64_t warmup_ns, int64_t *duration_ns, struct error *error);
// Parses a single rate and checks its bounds. The caller adds the option's name to the error.
bool rate_parse_tps(const char *text, double *tps, struct error *error);
// Builds the Rate message for a workload, in the arena. It returns NULL if the settings have no
// rate.
Pb__Rate *rate_settings_message(const struct rate_settings *settings, int64_t duration_ns,
                                struct arena *arena);
// The rate as text that --rate would accept.
char *rate_spelling(const Pb__Rate *rate, struct arena *arena);
