#include "controller/search/search.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/parse.h"
#include "controller/commands/command.h"
#include "controller/report/output.h"
#include "controller/run/group_settings.h"
#include "controller/search/by_warehouses.h"
#include "controller/series/resume.h"
#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
    int vary;
    const char *vary_group;
    const char *start;
    int64_t settle_ns;
    int64_t confirmation_ns;
    const char *sweep;
};

static const char *const vary_names[] = {"warehouses", "rate", NULL};
// The settings that a search or a sweep can vary. The first two match `vary_names`, because the
// value of --vary is an index into this array.
static const struct varied_setting *const varied_settings[] = {
    &varied_warehouses, &varied_rate, &varied_connections, &varied_wait_scale, NULL};

static const struct option_spec specs[] = {
    {.name = "vary",
     OPTION_FIELD(struct settings, vary),
     .value_name = "WHAT",
     .fallback = "warehouses",
     .choices = vary_names,
     .scope = SCOPE_COMMAND,
     .help = "what to raise until a step fails; scripts and groups always vary the rate"},
    {.name = "vary-group",
     OPTION_FIELD(struct settings, vary_group),
     .value_name = "NAME",
     .scope = SCOPE_COMMAND,
     .help = "vary the rate of this [group NAME] of the settings file; the other groups keep their "
             "settings"},
    {.name = "min-efficiency",
     .kind = OPTION_PERCENT,
     .offset = offsetof(struct settings, min_efficiency),
     .fallback = "85%",
     .max = 100,
     .scope = SCOPE_COMMAND,
     .help = "in a search by warehouses, a step must reach this percentage of the throughput that "
             "its keying and think times allow"},
    {.name = "precision",
     OPTION_FIELD(struct settings, precision),
     .value_name = "P%|N",
     .fallback = "5%",
     .scope = SCOPE_COMMAND,
     .help = "stop when the highest passing load and the lowest failing load are this close: a "
             "percentage, or a number of warehouses or of transactions a second"},
    {.name = "start",
     OPTION_FIELD(struct settings, start),
     .value_name = "N",
     .scope = SCOPE_COMMAND,
     .help = "the warehouses or the rate of the first step (default: an eighth of the warehouses, "
             "or a rate chosen by a short run at full speed)"},
    {.name = "settle",
     OPTION_FIELD(struct settings, settle_ns),
     .max = MAX_PHASE_S,
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "how long to pause between steps (default: a tenth of --duration; no pause with "
             "--simulate)"},
    {.name = "confirm",
     OPTION_FIELD(struct settings, confirmation_ns),
     .max = MAX_PHASE_S,
     .scope = SCOPE_COMMAND,
     .help = "confirm the answer with one more run of this length; 0 skips it (default: twice "
             "--duration)"},
    {.name = "sweep",
     OPTION_FIELD(struct settings, sweep),
     .value_name = "NAME=LIST",
     .scope = SCOPE_COMMAND,
     .help = "instead of searching, run one step for each listed value of rate, connections, "
             "warehouses or wait-scale, such as connections=8,16,32"},
    {.name = "out",
     OPTION_FIELD(struct settings, out),
     .value_name = "DIR",
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "the folder for the search and its steps; if it already holds a search, that search "
             "resumes (default: a new folder under ./results)"},
    {0},
};

static const struct option_group own_options = {"Search", specs};

static const struct option_binding bindings[] = {
    {&own_options, 0},
    RUN_OPTION_BINDINGS(offsetof(struct settings, run)),
    {&session_options, offsetof(struct settings, run)},
    OUTPUT_OPTION_BINDINGS(offsetof(struct settings, output)),
    {0},
};

static bool parse_precision(const char *text, struct search_bounds *bounds, struct error *error)
{
    size_t length = strlen(text);
    bool is_percent = length > 0 && text[length - 1] == '%';
    char *digits = text_format("%.*s", (int)(length - is_percent), text);
    double value = -1;
    uint64_t count = 0;
    if (is_percent || !bounds->varied->whole)
        value = parse_number(digits, &value, error) ? value : -1;
    else if (parse_count(digits, &count, error))
        value = (double)count;
    free(digits);
    if (value < 0 || value > (is_percent ? 100 : MAX_UNITS))
        return error_set(
            error, "--precision: \"%s\" is neither a share such as 5%% nor a number of %s", text,
            bounds->varied == &varied_rate ? "transactions a second such as 0.5"
                                           : "warehouses such as 10");
    bounds->precision_share = is_percent ? value / 100 : 0;
    bounds->precision_load = is_percent ? 0 : value;
    return true;
}

static bool prepare_sweep(struct search *search, struct settings *settings, struct error *error)
{
    const struct sweep *sweep = &search->sweep;
    const struct varied_setting *varied =
        sweep_parse(&search->sweep, settings->sweep, varied_settings, error);
    if (!varied)
        return false;
    if (option_was_given(search->invocation, varied->name))
        return error_set(error, "--sweep sets --%s for each step; leave out one of the two",
                         varied->name);
    if (option_was_given(search->invocation, "vary") && varied != search->bounds.varied)
        return error_set(error, "--sweep varies %s, not %s; leave out --vary or --sweep",
                         varied->name, search->bounds.varied->name);
    search->bounds.varied = varied;
    for (size_t i = 0; varied == &varied_warehouses && i < sweep->count; i++) {
        if (sweep->values[i] > (double)settings->run.units)
            settings->run.units = (uint64_t)sweep->values[i];
    }
    return true;
}

// With --vary rate, --rate is the upper bound, as -w is in a search by warehouses.
static bool read_rate_bound(struct search *search, const char *text, struct error *error)
{
    search->bounds.most_load = MAX_RATE_TPS;
    if (!text)
        return true;
    if (strchr(text, ':'))
        return error_set(
            error, "with --vary rate, --rate is the upper bound; give one number, without stages");
    return rate_parse_tps(text, &search->bounds.most_load, error) || error_wrap(error, "--rate");
}

static bool prepare_rate(struct search *search, struct run_settings *run, struct error *error)
{
    const struct varied_setting *varied = search->bounds.varied;
    search->criteria.pace = &rate_criteria;
    if (varied == &varied_wait_scale)
        return error_set(error, "a rate takes the place of the terminals' waits; leave out --rate, "
                                "or sweep another setting");
    if (option_was_given(search->invocation, "min-efficiency"))
        return error_set(error, "a step at a rate has no efficiency, and must keep up instead; "
                                "leave out --min-efficiency");
    if (varied == &varied_warehouses && search->sweep.count == 0)
        return error_set(error, "at a fixed --rate, more warehouses are no more load; to find the "
                                "highest rate use --vary rate");
    if (varied != &varied_rate)
        return true;
    run->rate.is_varied = true;
    search->bounds.least_load = rate_search_floor_tps(run->duration_ns);
    return read_rate_bound(search, run->rate.text, error);
}

static bool prepare_terminals(struct search *search, const struct run_settings *run,
                              struct error *error)
{
    bool paced = run->tpcc.wait_scale > 0 || search->bounds.varied == &varied_wait_scale;
    search->criteria.pace = paced ? &paced_terminal_criteria : &unpaced_terminal_criteria;
    if (run_settings_use_scripts(run))
        search->criteria.pace = &back_to_back_criteria;
    return paced || search->sweep.count > 0 ||
           error_set(error, "without waits, more warehouses are no more load; to find the peak "
                            "use --sweep connections=8,16,32,64");
}

// A rule such as 'nopm>=N' would fail the early steps just because their load is small. So such
// rules are checked only against the final answer.
static void set_criteria(struct search *search, const struct settings *settings)
{
    const struct option_list *given = &settings->output.require;
    struct option_list *rules = &search->criteria.rules;
    search->criteria.min_efficiency = settings->min_efficiency;
    rules->items = arena_new(&search->arena, given->count + 1, sizeof *rules->items);
    for (size_t i = 0; i < given->count; i++) {
        if (!require_is_throughput_floor(given->items[i], search->scope))
            rules->items[rules->count++] = given->items[i];
    }
}

static bool prepare_times(struct search *search, const struct settings *settings,
                          struct error *error)
{
    const struct run_settings *run = &settings->run;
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
    return true;
}

// Chooses the group whose load the search varies. Without --vary-group, the settings file must have
// only one group.
static bool name_varied_group(struct settings *settings, const struct invocation *invocation,
                              struct error *error)
{
    size_t count = 0;
    const char *name = NULL;
    for (size_t i = 0; i < invocation->section_count; i++) {
        const struct named_section *section = &invocation->sections[i];
        if (section->kind == SECTION_GROUP && count++ == 0)
            name = section->name;
    }
    if (!settings->vary_group && count > 1)
        return error_set(error,
                         "the file has %zu groups; say which one to vary, as in --vary-group %s",
                         count, name);
    settings->vary_group = settings->vary_group ? settings->vary_group : name;
    return true;
}

// Groups take the command's options as their defaults, but two of those mean something else to a
// search. Its --start is a load, while a group's start is a time. And when it varies a rate, --rate
// is its upper bound. A rate at the top of the file remains the groups' default, as in `run`.
static bool check_groups(struct search *search, struct run_settings *run, struct error *error)
{
    struct invocation for_groups =
        options_without(search->invocation, "start", false, &search->arena);
    if (search_varies_rate(search)) {
        size_t count_with_bound = for_groups.value_count;
        for_groups = options_without(&for_groups, "rate", true, &search->arena);
        bool has_bound = for_groups.value_count < count_with_bound;
        if (!read_rate_bound(search, has_bound ? run->rate.text : NULL, error))
            return false;
        if (has_bound)
            run->rate.text = NULL;
    }
    return run_settings_check(run, &for_groups, error);
}

// Sets up a search of a settings file with groups. The varied group's own rate, if it has one, is
// the rate of the first step, unless --start gives another.
static bool prepare_groups(struct search *search, struct settings *settings, struct error *error)
{
    struct run_settings *run = &settings->run;
    struct search_bounds *bounds = &search->bounds;
    bounds->varied = option_was_given(search->invocation, "vary") ? varied_settings[settings->vary]
                                                                  : &varied_rate;
    if (!name_varied_group(settings, search->invocation, error) ||
        (settings->sweep && !prepare_sweep(search, settings, error)))
        return false;
    if (bounds->varied != &varied_rate && bounds->varied != &varied_connections)
        return error_set(error,
                         "with groups, use --vary rate, or --sweep over rate or connections");
    run->varied_group = search_varies_rate(search) ? settings->vary_group : NULL;
    if (!check_groups(search, run, error))
        return false;
    size_t *index = &search->criteria.group;
    while (*index < run->group_count && strcmp(run->groups[*index].name, settings->vary_group) != 0)
        ++*index;
    if (*index == run->group_count)
        return error_set(error, "--vary-group: the run has no group \"%s\"; give one such as %s",
                         settings->vary_group, run->groups->name);
    const struct rate_settings *rate = &run->groups[*index].run.rate;
    search->run = &run->groups[*index].run;
    search->criteria.pace = rate->stage_count > 0 || search_varies_rate(search)
                                ? &rate_criteria
                                : &back_to_back_criteria;
    if (!search_varies_rate(search))
        return true;
    if (rate->stage_count > 0 && rate->stages[0].length_ns > 0)
        return error_set(error, "the group %s has stages; give it one rate to start from, or none",
                         settings->vary_group);
    bounds->least_load = rate_search_floor_tps(run->duration_ns);
    bounds->first_load = rate->stage_count > 0 && !settings->sweep ? rate->stages[0].from_tps : 0;
    return !settings->start || settings->sweep ||
           varied_parse(bounds->varied, settings->start, &bounds->first_load, error) ||
           error_wrap(error, "--start");
}

static bool prepare_one_workload(struct search *search, struct settings *settings,
                                 struct error *error)
{
    struct run_settings *run = &settings->run;
    struct search_bounds *bounds = &search->bounds;
    if (settings->vary_group)
        return error_set(error, "--vary-group needs a --config file with [group NAME] sections; "
                                "give one, or leave it out");
    bool has_scripts = run_settings_use_scripts(run);
    bool is_rate_implied = has_scripts && !option_was_given(search->invocation, "vary");
    bounds->varied = is_rate_implied ? &varied_rate : varied_settings[settings->vary];
    if (settings->start && !settings->sweep &&
        !varied_parse(bounds->varied, settings->start, &bounds->first_load, error))
        return error_wrap(error, "--start");
    if (settings->sweep && !prepare_sweep(search, settings, error))
        return false;
    if (has_scripts && !run_settings_have_option(run, bounds->varied->name))
        return error_set(error,
                         "--%s is for TPC-C; with scripts use --vary rate, or --sweep "
                         "connections=8,16,32,64",
                         bounds->varied->name);
    if (run->tpcc.pin_warehouses && bounds->varied == &varied_wait_scale)
        return error_set(error,
                         "--pin-warehouses allows no waits; leave it out, or sweep connections");
    if (run->script.transactions > 0)
        return error_set(error, "each step of a search lasts --duration; leave out --transactions");
    if (has_scripts)
        run->tpcc.wait_scale = 0;
    bool has_rate = run->rate.text || search_varies_rate(search);
    return (has_rate ? prepare_rate(search, run, error) : prepare_terminals(search, run, error)) &&
           run_settings_check(run, search->invocation, error) &&
           (has_rate || has_scripts || run->tpcc.deck[TRANSACTION_NEW_ORDER] > 0 ||
            error_set(error, "a search goes by New-Orders; give them a weight in --mix"));
}

// Checks the command's options and sets up the search from them. Returns false if an option is
// invalid.
static bool prepare(struct search *search, struct settings *settings, struct error *error)
{
    struct run_settings *run = &settings->run;
    if (settings->output.format == FORMAT_JUNIT)
        return error_set(error, "a search has no --format junit; choose text, json or markdown, "
                                "or give the folder of a step to `orderstorm report`");
    search->bounds.varied = varied_settings[settings->vary];
    bool has_groups = group_settings_are_given(search->invocation);
    if (!(has_groups ? prepare_groups(search, settings, error)
                     : prepare_one_workload(search, settings, error)) ||
        !parse_precision(settings->precision, &search->bounds, error) ||
        !prepare_times(search, settings, error) ||
        !event_settings_check_repeatable(
            &run->events, false,
            "leave it out, or compare a few rates with `orderstorm study` and --fresh-copy", error))
        return false;
    search->scope = run_settings_require_scope(run);
    if (!require_check(&settings->output.require, search->scope, error))
        return false;
    set_criteria(search, settings);
    run->rules = search->criteria.rules;
    return true;
}

static bool fit_to_testbed(struct search *search, const struct settings *settings,
                           const struct testbed *testbed, struct error *error)
{
    struct search_bounds *bounds = &search->bounds;
    const struct run_settings *run = search->run;
    search->most_units = run->units ? (uint32_t)run->units
                                    : testbed_of_group(testbed, search->criteria.group)->units;
    if (!search_varies_rate(search)) {
        bounds->most_load = search->most_units;
        if (bounds->first_load == 0)
            bounds->first_load = ceil(bounds->most_load / FIRST_STEP_DIVISOR);
    }
    bounds->most_connections = run->connections ? 0 : testbed_usable_connections(testbed);
    for (size_t i = 0; i < settings->run.group_count; i++)
        // Leave room for the other groups' connections. Each takes at most half of what is left.
        if (i != search->criteria.group)
            bounds->most_connections -= (uint32_t)MIN(
                MAX(settings->run.groups[i].run.connections, 1), bounds->most_connections / 2);
    bounds->least_connections = (uint32_t)(fleet_size(testbed->fleet) + testbed->server_count);
    search->database = "";
    for (size_t i = 0; i < testbed->server_count; i++)
        search->database = arena_format(&search->arena, "%s%s%s", search->database, i ? ", " : "",
                                        testbed->servers[i]->address);
    const struct sweep *sweep = &search->sweep;
    for (size_t i = 0; bounds->varied == &varied_connections && i < sweep->count; i++) {
        if (!testbed_check_connections(testbed, (uint32_t)sweep->values[i], error))
            return error_wrap(error, "--sweep");
    }
    return true;
}

static enum exit_status judge_answer(struct search *search, const struct option_list *rules,
                                     struct error *error)
{
    struct decision decision = search_decision(search);
    const struct search_step *best = decision.best;
    if (!best || decision.ending == ENDING_INCONCLUSIVE)
        return STATUS_REJECTED;
    struct summary *summary =
        summary_load(arena_format(&search->arena, "%s/%s", search->folder, best->folder), error);
    if (!summary)
        return STATUS_FAILED;
    struct verdict verdict = workload_verdict(summary);
    enum exit_status status = STATUS_DONE;
    for (size_t i = 0; i < rules->count; i++) {
        struct requirement requirement = require_evaluate(rules->items[i], &verdict);
        if (!requirement.met) {
            log_error("the answer misses %s, with %s", rules->items[i], requirement.observed.text);
            status = STATUS_REJECTED;
        }
    }
    summary_free(summary);
    return status;
}

static enum exit_status search_and_print(struct search *search, struct testbed *testbed,
                                         const struct output_settings *output, struct error *error)
{
    enum exit_status status = search_take_steps(search, testbed, error);
    if (search->step_count == 0)
        return status;
    if (output->format == FORMAT_JSON)
        search_json_write(search, stdout);
    else
        search_write_document(search, output_document_format(output), stdout);
    fflush(stdout);
    return status == STATUS_DONE ? judge_answer(search, &output->require, error) : status;
}

static enum exit_status conduct(struct search *search, const struct settings *settings,
                                struct error *error)
{
    struct series_folder folder;
    struct testbed testbed = {0};
    enum exit_status status = STATUS_FAILED;
    if (series_folder_open(&folder, settings->out, SEARCH_FILE, SEARCH_FORMAT, error)) {
        search->folder = folder.path;
        if (testbed_open(&testbed, &settings->run, error) &&
            fit_to_testbed(search, settings, &testbed, error) &&
            (!folder.state || search_json_resume(search, folder.state, error)))
            status = search_and_print(search, &testbed, &settings->output, error);
    }
    testbed_close(&testbed);
    series_folder_close(&folder);
    return status;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    struct settings *settings = invocation->settings;
    struct search search = {
        .invocation = invocation, .whole = &settings->run, .run = &settings->run};
    enum exit_status status =
        prepare(&search, settings, error) ? conduct(&search, settings, error) : STATUS_USAGE;
    search_fini(&search);
    run_settings_fini(&settings->run);
    return status;
}

const struct command search_command = {
    .usage =
        {
            .name = "orderstorm search",
            .summary = "find the most warehouses or the highest rate that the database sustains",
            .description =
                "Makes a series of runs, called steps. It doubles the warehouses until a step "
                "fails, narrows the gap by bisection, and confirms the answer with a longer run. "
                "-w is the upper bound; --warmup and --duration apply to each step. A step passes "
                "when it is sound (its figures can be trusted), reaches --min-efficiency, and "
                "meets the --require rules or, without any, TPC-C's p90 limits.\n\n"
                "With --vary rate, it chooses the first rate from a short run at full speed, and "
                "--rate is the upper bound. A step then passes when it is sound, keeps up with its "
                "rate, skips nothing and meets the --require rules.\n\n"
                "The result says whether the database, the clients, the network or the connection "
                "pool set the limit. Exits with 3 if no step passed, if outages or errors left it "
                "inconclusive, or if the answer misses a rule such as 'nopm>=N'.",
            .examples = "orderstorm search --db postgres://bench@db1/tpcc --hosts a,b,c "
                        "--out capacity\n"
                        "orderstorm search --db postgres://bench@db1/tpcc --vary rate --require "
                        "'all.p99<50ms'\n"
                        "orderstorm search --db postgres://bench@db1/tpcc --wait-scale 0 "
                        "--sweep connections=8,16,32,64\n",
            .bindings = bindings,
            .has_named_sections = true,
            .refusals = study_option_refusals,
        },
    .settings_bytes = sizeof(struct settings),
    .execute = execute,
};
