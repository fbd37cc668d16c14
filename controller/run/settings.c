#include "controller/run/settings.h"

#include "common/base/bounds.h"
#include "common/wire/http_page.h"
#include "controller/workloads/tpcc/planning/planner.h"

// In the order of their enums.
static const char *const routings[] = {"ranges", "spread", NULL};
static const char *const loss_policies[] = {"stop", "continue", NULL};

static const struct option_spec phase_specs[] = {
    {.name = "warmup",
     OPTION_FIELD(struct run_settings, warmup_ns),
     .fallback = "30s",
     .max = MAX_PHASE_S,
     .help = "run this long before measuring"},
    {.name = "duration",
     OPTION_FIELD(struct run_settings, duration_ns),
     .fallback = "5m",
     .min = 0.1,
     .max = MAX_PHASE_S,
     .help = "measure this long; the standard asks for 2h"},
    {.name = "connections",
     OPTION_FIELD(struct run_settings, connections),
     .min = 1,
     .max = MAX_CONNECTIONS,
     .help = "connections over the whole fleet (default: two for each warehouse, at least 4, or "
             "what a rate needs; at most what the server can spare)"},
    {0},
};

static const struct option_spec driving_specs[] = {
    {.name = "seed",
     OPTION_FIELD(struct run_settings, seed),
     .max = MAX_SEED,
     .help = "give each terminal the same inputs as another run with this seed (default: random)"},
    {.name = "routing",
     OPTION_FIELD(struct run_settings, routing),
     .value_name = "HOW",
     .fallback = "ranges",
     .choices = routings,
     .help = "with several --db, give each a range of warehouses, or an even share of the "
             "connections"},
    {.name = "simulate",
     OPTION_FIELD(struct run_settings, simulated_ns),
     .rivalry = "database",
     .min = 1e-6,
     .max = 3600,
     .help = "use no database: each transaction holds its connection for T; for sizing clients"},
    {0},
};

static const struct option_spec fault_specs[] = {
    {.name = "drain-limit",
     OPTION_FIELD(struct run_settings, drain_limit_ns),
     .fallback = "30s",
     .max = MAX_PHASE_S,
     .help = "wait this long at the end for the transactions under way"},
    {.name = "allow-outages",
     OPTION_FIELD(struct run_settings, allow_outages),
     .help = "database outages are the experiment, and leave the run sound"},
    {.name = "on-agent-loss",
     OPTION_FIELD(struct run_settings, on_agent_loss),
     .value_name = "DO",
     .fallback = "stop",
     .choices = loss_policies,
     .help = "what the other agents do; the run is unsound either way"},
    {0},
};

static const struct option_spec label_specs[] = {
    {.name = "label",
     OPTION_FIELD(struct run_settings, label),
     .value_name = "TEXT",
     .help = "a name for the run, shown in its reports"},
    {0},
};

static const struct option_spec metrics_specs[] = {
    {.name = "metrics",
     OPTION_FIELD(struct run_settings, metrics),
     .value_name = "HOST:PORT",
     .help = "serve Prometheus metrics there during the run"},
    {0},
};

const struct option_group phase_options = {"Workload", phase_specs};
const struct option_group driving_options = {"Workload", driving_specs};
const struct option_group fault_options = {"Faults", fault_specs};
const struct option_group label_options = {"Recording", label_specs};
const struct option_group metrics_options = {"Recording", metrics_specs};

bool run_settings_check(struct run_settings *settings, const struct invocation *invocation,
                        struct error *error)
{
    settings->seed_given = option_was_given(invocation, "seed");
    settings->planner = &tpcc_planner;
    if (!tpcc_settings_check(&settings->tpcc, error))
        return false;
    if (!rate_settings_check(&settings->rate, invocation, settings->warmup_ns,
                             &settings->duration_ns, error))
        return false;
    if (settings->rate.text || settings->rate.is_varied)
        settings->tpcc.wait_scale = 0;
    settings->database.must_write = tpcc_settings_write(&settings->tpcc);
    if (settings->metrics && !http_page_check_address(settings->metrics, error))
        return error_wrap(error, "--metrics");
    if (settings->simulated_ns > 0 && settings->units == 0)
        return error_set(error, "--simulate has no database to count warehouses in; add -w N");
    if (settings->simulated_ns > 0 && settings->database.endpoints.count > 0)
        return error_set(error, "--simulate uses no database; leave out --db or --simulate");

    struct arena scratch = {0};
    bool names_database = database_message(&settings->database, &scratch, error) != NULL;
    arena_clear(&scratch);
    return names_database && fleet_settings_check(&settings->fleet, error);
}

void run_settings_use_rate(struct run_settings *settings, double tps)
{
    settings->tpcc.wait_scale = 0;
    settings->rate.stage_count = tps > 0;
    settings->rate.stages[0] = (struct rate_stage){tps, tps, 0};
}

const void *run_settings_of_workload(const struct run_settings *settings)
{
    return &settings->tpcc;
}
