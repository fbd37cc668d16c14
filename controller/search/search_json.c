
#include "controller/search/search.h"
#include "controller/workloads/tpcc/rules.h"

#include <fnmatch.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEARCH_FORMAT = 1
};

static const char *const ending_names[] = {
    [ENDING_NONE] = "unfinished",           [ENDING_DATABASE] = "database",
    [ENDING_ALL_PASSED] = "all-passed",     [ENDING_CLIENTS] = "clients",
    [ENDING_POOL] = "connections",          [ENDING_SWEPT] = "swept",
    [ENDING_INCONCLUSIVE] = "inconclusive",
};

static bool is_in_group(const struct option_group *group, const char *name)
{
    for (const struct option_spec *spec = group->specs; spec->name; spec++) {
        if (strcmp(spec->name, name) == 0)
            return true;
    }
    return false;
}

// Steps stay comparable when only these change: a resumed search may have another fleet, say.
static bool may_change(const char *name)
{
    return is_in_group(&fleet_options, name) || is_in_group(&view_options, name) ||
           is_in_group(&label_options, name) || is_in_group(&metrics_options, name) ||
           is_in_group(&tpcc_log_options, name) || strcmp(name, "out") == 0 ||
           strcmp(name, "format") == 0 || strcmp(name, "settle") == 0;
}

static void add_setting(void *settings, const char *name, const char *value)
{
    if (may_change(name))
        return;
    const char *earlier = json_string_value(json_object_get(settings, name));
    char *joined = earlier ? text_format("%s, %s", earlier, value) : text_format("%s", value);
    json_object_set_new(settings, name, json_string(text_make_printable(joined, false)));
    free(joined);
}

static json_t *settings_json(const struct search *search)
{
    json_t *settings = json_object();
    options_visit(search->invocation, add_setting, settings);
    if (search->database[0])
        add_setting(settings, "db", search->database);
    return settings;
}

static json_t *step_json(const struct search_step *step)
{
    json_t *latency =
        json_pack("{s:o?, s:o?, s:o?, s:o?}", "mean", json_real(step->new_order_us.mean), "p50",
                  json_real(step->new_order_us.p50), "p90", json_real(step->new_order_us.p90),
                  "p99", json_real(step->new_order_us.p99));
    json_t *object = json_pack("{s:s, s:s, s:b, s:I, s:I, s:f}", "folder", step->folder, "purpose",
                               step_purpose_names[step->purpose], "long", step->is_long,
                               "warehouses", (json_int_t)step->warehouses, "connections",
                               (json_int_t)step->connections, "wait_scale", step->wait_scale);
    json_object_update_new(object,
                           json_pack("{s:b, s:b, s:b, s:s?, s:f, s:o?, s:o?, s:o}", "passed",
                                     step->outcome == STEP_PASSED, "sound", step->sound, "dropped",
                                     step->dropped, "reason", step->reason[0] ? step->reason : NULL,
                                     "measured_s", step->measured_s, "nopm", json_real(step->nopm),
                                     "efficiency", json_real(step->efficiency),
                                     "new_order_latency_us", latency));
    json_object_set_new(object, "latency_includes_queue",
                        json_boolean(step->latency_includes_queue));
    return object;
}

void search_json_write(struct search *search, FILE *out)
{
    struct decision decision = search_decision(search);
    struct conclusion conclusion = conclusion_of(search);
    json_t *steps = json_array();
    for (size_t i = 0; i < search->step_count; i++)
        json_array_append_new(steps, step_json(&search->steps[i]));
    json_t *root = json_pack(
        "{s:i, s:b, s:b, s:I, s:s, s:s?, s:s?, s:s, s:s, s:o, s:o, s:s}", "format", SEARCH_FORMAT,
        "complete", decision.ending != ENDING_NONE && decision.ending != ENDING_INCONCLUSIVE,
        "simulated", search->run->simulated_ns > 0, "max_warehouses",
        (json_int_t)search_max_warehouses(search), "ending", ending_names[decision.ending],
        "best_step", decision.best ? decision.best->folder : NULL, "sweep",
        search->sweep.count > 0 ? sweep_name(&search->sweep) : NULL, "headline",
        conclusion.headline, "detail", conclusion.detail, "steps", steps, "settings",
        settings_json(search), "disclaimer", tpcc_workload_rules.disclaimer);
    json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', out);
    json_decref(root);
}

static const char *first_difference(json_t *settings, json_t *others)
{
    for (void *at = json_object_iter(settings); at; at = json_object_iter_next(settings, at)) {
        const char *name = json_object_iter_key(at);
        if (!json_equal(json_object_iter_value(at), json_object_get(others, name)))
            return name;
    }
    return NULL;
}

static bool check_settings(const struct search *search, json_t *earlier, struct error *error)
{
    json_t *wanted = settings_json(search);
    const char *name = first_difference(wanted, earlier);
    name = name ? name : first_difference(earlier, wanted);
    const char *had = name ? json_string_value(json_object_get(earlier, name)) : NULL;
    if (name)
        error_set(error, "it had %s--%s%s%s; give the same settings, or choose another --out",
                  had ? "" : "no ", name, had ? " " : "", had ? had : "");
    json_decref(wanted);
    return !name;
}

// The disturbance may be over, or the fleet may have grown. In that case a widening takes the steps
// that it repeated with it.
static void forget_if_worth_repeating(struct search *search)
{
    if (search->sweep.count > 0)
        return;
    enum step_outcome outcome = search->steps[search->step_count - 1].outcome;
    if (outcome == STEP_DISTURBED)
        search->step_count--;
    if (outcome != STEP_FAILED_CLIENTS)
        return;
    while (search->steps[--search->step_count].purpose == STEP_WIDEN && search->step_count > 0)
        continue;
}

static bool check_step(const struct search *search, const struct summary *summary,
                       const char *folder, struct error *error)
{
    if (!summary->end)
        return error_set(error, "the journal of %s is damaged; choose another --out", folder);
    if (summary->workload->simulated != (search->run->simulated_ns > 0))
        return error_set(error, "%s is not a step of this search; choose another --out", folder);
    return summary->workload->units <= search->bounds.most_warehouses ||
           error_set(error,
                     "%s has %s warehouses, above the upper bound of %s; choose another --out",
                     folder, text_count(summary->workload->units).text,
                     text_count(search->bounds.most_warehouses).text);
}

static bool resume_step(struct search *search, json_t *entry, struct error *error)
{
    const char *folder = "", *purpose_name = "";
    int is_long = 0;
    json_unpack(entry, "{s:s, s:s, s:b}", "folder", &folder, "purpose", &purpose_name, "long",
                &is_long);
    size_t purpose = 0;
    while (purpose <= STEP_SWEEP && strcmp(purpose_name, step_purpose_names[purpose]) != 0)
        purpose++;
    if (purpose > STEP_SWEEP)
        return error_set(error, SEARCH_FILE " is damaged; choose another --out");
    if (fnmatch("step-+([0-9])", folder, FNM_EXTMATCH) != 0)
        return error_set(
            error,
            SEARCH_FILE
            " names '%.100s', which is not one of its step folders; choose another --out",
            folder);

    struct summary *summary =
        summary_load(arena_format(&search->arena, "%s/%s", search->folder, folder), error);
    if (!summary)
        return false;
    bool fits = check_step(search, summary, folder, error);
    if (fits) {
        struct search_step *step = search_add_step(search);
        *step = (struct search_step){.purpose = (enum step_purpose)purpose,
                                     .is_long = is_long,
                                     .warehouses = summary->workload->units,
                                     .folder = arena_text(&search->arena, folder)};
        criteria_judge(&search->criteria, summary, step, &search->arena);
        if (purpose == STEP_WIDEN && step > search->steps &&
            step[-1].warehouses != step->warehouses)
            step->purpose = STEP_BISECT; // the step that it widened was forgotten
        forget_if_worth_repeating(search);
    }
    summary_free(summary);
    return fits;
}

static bool resume_from(struct search *search, json_t *root, struct error *error)
{
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format > SEARCH_FORMAT)
        return error_set(error, "it has format %lld, which needs a newer orderstorm", format);
    json_t *steps = json_object_get(root, "steps");
    json_t *settings = json_object_get(root, "settings");
    if (format < 1 || !json_is_array(steps) || !json_is_object(settings))
        return error_set(error, SEARCH_FILE " is damaged; choose another --out");
    bool going = check_settings(search, settings, error);
    for (size_t i = 0; going && i < json_array_size(steps); i++)
        going = resume_step(search, json_array_get(steps, i), error);
    return going;
}

bool search_json_resume(struct search *search, struct error *error)
{
    json_t *root =
        json_load_file(arena_format(&search->arena, "%s/" SEARCH_FILE, search->folder), 0, NULL);
    bool resumed = resume_from(search, root, error);
    json_decref(root);
    return resumed || error_wrap(error, "cannot resume the search in %s", search->folder);
}
