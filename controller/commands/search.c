#include "common/bounds.h"
#include "common/clock.h"
#include "common/parse.h"
#include "controller/commands/command.h"
#include "controller/report/folder.h"
#include "controller/report/output.h"
#include "controller/report/require.h"
#include "controller/search/pages.h"
#include "controller/search/runner.h"
#include "controller/search/search_json.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIELD(name) offsetof(struct settings, name)

enum {
    FIRST_STEP_DIVISOR = 8,
    CONFIRMATION_FACTOR = 2,
    SETTLE_DIVISOR = 10,
};

struct settings {
    struct run_settings run;
    struct output_settings output;
    const char *out;
    double min_efficiency;
    const char *precision;
    uint64_t start;
    int64_t settle_ns;
    int64_t confirmation_ns;
    const char *sweep;
};

static const struct option_spec specs[] = {
    {.name = "min-efficiency",
     .kind = OPTION_PERCENT,
     .offset = FIELD(min_efficiency),
     .value_name = "P%",
     .fallback = "85%",
     .max = 100,
     .help = "a step must reach this share of the ceiling for its pacing"},
    {.name = "precision",
     .kind = OPTION_TEXT,
     .offset = FIELD(precision),
     .value_name = "P%|N",
     .fallback = "5%",
     .help = "stop when a pass and a failure are this close, in percent or in warehouses"},
    {.name = "start",
     .kind = OPTION_COUNT,
     .offset = FIELD(start),
     .value_name = "N",
     .min = 1,
     .max = MAX_WAREHOUSES,
     .help = "the warehouses of the first step (default: an eighth of the upper bound)"},
    {.name = "settle",
     .kind = OPTION_TIME,
     .offset = FIELD(settle_ns),
     .value_name = "T",
     .max = MAX_PHASE_S,
     .help = "the pause between steps (default: a tenth of --duration; none when simulated)"},
    {.name = "confirm",
     .kind = OPTION_TIME,
     .offset = FIELD(confirmation_ns),
     .value_name = "T",
     .max = MAX_PHASE_S,
     .help = "measure the answer again for this long; 0 skips that (default: twice --duration)"},
    {.name = "sweep",
     .kind = OPTION_TEXT,
     .offset = FIELD(sweep),
     .value_name = "NAME=LIST",
     .help = "run fixed steps instead, over connections, warehouses or wait-scale"},
    {.name = "out",
     .kind = OPTION_TEXT,
     .offset = FIELD(out),
     .value_name = "DIR",
     .help = "the folder for the search and its steps; one that holds a search resumes it "
             "(default: a new one under ./results)"},
    {0},
};

static const struct option_group own_options = {"Search", specs};

static const struct option_binding bindings[] = {
    {&own_options, 0},
    RUN_OPTION_BINDINGS(FIELD(run)),
    {&output_options, FIELD(output)},
    {0},
};

static bool parse_precision(const char *text, struct search_bounds *bounds, struct error *error)
{
    size_t length = strlen(text);
    bool is_percent = length > 0 && text[length - 1] == '%';
    char *digits = text_format("%.*s", (int)(length - is_percent), text);
    double percent = 0;
    uint64_t warehouses = 0;
    bool parsed = is_percent ? parse_number(digits, &percent, error)
                             : parse_count(digits, &warehouses, error);
    free(digits);
    if (!parsed || percent < 0 || percent > 100 || warehouses > MAX_WAREHOUSES)
        return error_set(error,
                         "--precision: \"%s\" is neither a share such as 5%% nor a number "
                         "of warehouses such as 10",
                         text);
    bounds->precision_share = percent / 100;
    bounds->precision_warehouses = (uint32_t)warehouses;
    return true;
}

static bool prepare_sweep(struct search *search, struct settings *settings, struct error *error)
{
    const struct sweep *sweep = &search->sweep;
    if (!sweep_parse(&search->sweep, settings->sweep, error))
        return false;
    if (option_was_given(search->invocation, sweep_name(sweep)))
        return error_set(error, "--sweep sets --%s for each step; leave out one of the two",
                         sweep_name(sweep));
    for (size_t i = 0; sweep->setting == SWEEP_WAREHOUSES && i < sweep->count; i++) {
        if (sweep->values[i] > (double)settings->run.warehouses)
            settings->run.warehouses = (uint64_t)sweep->values[i];
    }
    return true;
}

// False means wrong usage.
static bool prepare(struct search *search, struct settings *settings, struct error *error)
{
    const struct run_settings *run = &settings->run;
    if (settings->sweep && !prepare_sweep(search, settings, error))
        return false;
    if (!settings->sweep && run->wait_scale == 0)
        return error_set(error, "without waits, more warehouses are no more load; to find the peak "
                                "use --sweep connections=8,16,32,64");
    search->criteria = (struct criteria){settings->min_efficiency, settings->output.require};
    search->confirmation_ns = settings->confirmation_ns;
    if (!option_was_given(search->invocation, "confirm"))
        search->confirmation_ns = run->duration_ns < MAX_PHASE_S * NS_PER_S / CONFIRMATION_FACTOR
                                      ? CONFIRMATION_FACTOR * run->duration_ns
                                      : run->duration_ns;
    search->bounds.confirms = search->confirmation_ns > 0;
    if (search->bounds.confirms && search->confirmation_ns < run->duration_ns)
        return error_set(error, "--confirm must be at least as long as --duration, or 0");
    bool settles_by_default =
        run->simulated_ns == 0 && !option_was_given(search->invocation, "settle");
    search->settle_ns =
        settles_by_default ? run->duration_ns / SETTLE_DIVISOR : settings->settle_ns;
    return parse_precision(settings->precision, &search->bounds, error) &&
           run_settings_check(&settings->run, search->invocation, error) &&
           require_check_for_pacing(&settings->output.require, run->wait_scale, error);
}

static void fit_to_site(struct search *search, const struct settings *settings,
                        const struct site *site)
{
    struct search_bounds *bounds = &search->bounds;
    const struct run_settings *run = &settings->run;
    bounds->most_warehouses = run->warehouses ? (uint32_t)run->warehouses : site->warehouses;
    bounds->first_warehouses =
        settings->start ? (uint32_t)settings->start
                        : (bounds->most_warehouses + FIRST_STEP_DIVISOR - 1) / FIRST_STEP_DIVISOR;
    bounds->most_connections = run->connections ? 0 : site_usable_connections(site);
    search->database = "";
    for (size_t i = 0; i < site->server_count; i++)
        search->database = arena_format(&search->arena, "%s%s%s", search->database, i ? ", " : "",
                                        site->servers[i]->address);
}

static enum exit_status search_and_print(struct search *search, struct site *site,
                                         enum output_format format, struct error *error)
{
    enum exit_status status = runner_search(search, site, error);
    if (search->step_count == 0)
        return status;
    if (format == FORMAT_JSON)
        search_json_write(search, stdout);
    else
        search_write_text(search, format == FORMAT_MARKDOWN, stdout);
    return status == STATUS_DONE && search_max_warehouses(search) == 0 ? STATUS_REJECTED : status;
}

static enum exit_status conduct(struct search *search, const struct settings *settings,
                                struct error *error)
{
    struct folder folder = {0};
    bool resumes =
        settings->out &&
        access(arena_format(&search->arena, "%s/" SEARCH_FILE, settings->out), F_OK) == 0;
    if (!resumes && !folder_claim(&folder, settings->out, error))
        return STATUS_FAILED;
    search->folder = resumes ? settings->out : folder.path;

    struct site site;
    enum exit_status status = STATUS_FAILED;
    if (site_open(&site, &settings->run, error)) {
        fit_to_site(search, settings, &site);
        if (!resumes || search_json_resume(search, error))
            status =
                search_and_print(search, &site, (enum output_format)settings->output.format, error);
    }
    site_close(&site);
    folder_release(&folder);
    return status;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    struct settings *settings = invocation->settings;
    struct search search = {.invocation = invocation, .run = &settings->run};
    enum exit_status status =
        prepare(&search, settings, error) ? conduct(&search, settings, error) : STATUS_USAGE;
    search_fini(&search);
    return status;
}

const struct command search_command = {
    .word = "search",
    .usage =
        {
            .name = "orderstorm search",
            .summary = "find the largest warehouse count that the database sustains",
            .description =
                "Doubles the warehouses until a step fails, bisects, and confirms the answer with "
                "a longer run. -w is the upper bound; --warmup and --duration apply to each step. "
                "A step passes when it is sound, reaches --min-efficiency and meets the "
                "standard's 90th-percentile limits, or the --require rules in their place.\n\n"
                "Says whether the database, the clients or the connection pool set the limit. "
                "Exits with 3 if no step passed.",
            .examples = "orderstorm search --db postgres://bench@db1/tpcc --hosts a,b,c "
                        "--out capacity\n"
                        "orderstorm search --db postgres://bench@db1/tpcc --wait-scale 0 "
                        "--sweep connections=8,16,32,64\n",
            .bindings = bindings,
        },
    .settings_bytes = sizeof(struct settings),
    .execute = execute,
};
