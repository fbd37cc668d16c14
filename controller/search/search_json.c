#include "controller/search/search.h"

#include "common/measure/catalog.h"
#include "controller/journal/result_values.h"
#include "controller/run/group_settings.h"
#include "controller/series/resume.h"

#include <fnmatch.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const ending_names[] = {
    [ENDING_NONE] = "unfinished",           [ENDING_DATABASE] = "database",
    [ENDING_ALL_PASSED] = "all-passed",     [ENDING_CLIENTS] = "clients",
    [ENDING_POOL] = "connections",          [ENDING_SWEPT] = "swept",
    [ENDING_INCONCLUSIVE] = "inconclusive", [ENDING_NETWORK] = "network",
};

static json_t *settings_json(const struct search *search)
{
    json_t *settings = series_settings(search->invocation, search->whole, false);
    if (search->sweep.count > 0 || !search_varies_rate(search))
        // Leave out --vary if it has its default value, or if --sweep overrides it.
        json_object_del(settings, "vary");
    if (search->database[0])
        series_settings_add(settings, "db", search->database);
    return settings;
}

static void put_latency(json_t *step, const char *key, struct step_latency latency_us)
{
    json_t *object = put_object(step, key);
    put_figure(object, "mean", latency_us.mean, false);
    put_figure(object, "p50", latency_us.p50, false);
    put_figure(object, "p90", latency_us.p90, false);
    put_figure(object, "p99", latency_us.p99, false);
}

static void put_step(json_t *object, struct search *search, const struct search_step *step)
{
    const Pb__Catalog *catalog = search->scope.catalog;
    put_text(object, "folder", step->folder);
    put_text(object, "purpose", step_purpose_names[step->purpose]);
    put_flag(object, "long", step->is_long);
    put_count(object, arena_format(&search->arena, "%ss", catalog->unit), step->units);
    put_count(object, "connections", step->connections);
    put_number(object, "wait_scale", search_goes_by_tps(search) ? NAN : step->wait_scale);
    put_number(object, "rate",
               search_varies_rate(search) && step->load > 0 ? step->load : step->offered_tps);
    put_value(object, "passed",
              step->outcome == STEP_NOT_JUDGED ? NULL : json_boolean(step->outcome == STEP_PASSED));
    put_flag(object, "sound", step->sound);
    put_value(object, "kept_up", isnan(step->offered_tps) ? NULL : json_boolean(step->kept_up));
    put_flag(object, "dropped", step->dropped);
    put_value(object, "reason", step->reason[0] ? json_string(step->reason) : NULL);
    put_text(object, "stragglers", step->stragglers);
    diagnosis_put(object, &step->diagnosis);
    put_number(object, "measured_s", step->measured_s);
    put_number(object, search->scope.workload->throughput->key, step->throughput);
    put_number(object, "tps", step->tps);
    put_number(object, "efficiency", step->efficiency);
    const char *leading = catalog_type_key(catalog, catalog_leading_type(catalog));
    put_latency(object, arena_format(&search->arena, "%s_latency_us", leading), step->leading_us);
    put_latency(object, "all_latency_us", step->all_us);
    put_flag(object, "latency_includes_queue", step->latency_includes_queue);
}

void search_json_write(struct search *search, FILE *out)
{
    struct decision decision = search_decision(search);
    const struct search_step *best = decision.best;
    struct search_answer answer = search_answer_of(search);
    const char *varied = search->bounds.varied->name;
    json_t *root = json_object();
    put_count(root, "format", SEARCH_FORMAT);
    put_flag(root, "complete",
             decision.ending != ENDING_NONE && decision.ending != ENDING_INCONCLUSIVE);
    put_flag(root, "simulated", search->run->simulated_ns > 0);
    bool by_rate = search_varies_rate(search);
    put_value(root, arena_format(&search->arena, "max_%ss", search->scope.catalog->unit),
              by_rate ? NULL : json_integer(best ? best->units : 0));
    put_value(root, "max_rate",
              by_rate ? json_real(best ? rate_search_sustained_tps(best) : 0) : NULL);
    put_text(root, "ending", ending_names[decision.ending]);
    put_value(root, "best_step", best ? json_string(best->folder) : NULL);
    put_text(root, "vary", varied);
    put_value(root, "sweep", search->sweep.count > 0 ? json_string(varied) : NULL);
    put_text(root, "headline", answer.sentence);
    put_text(root, "detail", answer.detail);
    json_t *steps = put_array(root, "steps");
    for (size_t i = 0; i < search->step_count; i++)
        put_step(append_object(steps), search, &search->steps[i]);
    put_value(root, "settings", settings_json(search));
    put_text(root, "disclaimer", search->scope.workload->disclaimer);
    json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', out);
    json_decref(root);
}

// On resuming, forget a step that was disturbed, or was limited by the clients or a host's network,
// since the user may have fixed that. In the last two cases, also forget the steps that it repeated
// with more connections.
static void forget_if_worth_repeating(struct search *search)
{
    if (search->sweep.count > 0 && !search_varies_rate(search))
        return;
    const struct search_step *step = &search->steps[search->step_count - 1];
    if (step->outcome == STEP_DISTURBED) {
        search->step_count--;
        return;
    }
    if (step->outcome != STEP_FAILED_CLIENTS && !(step->network && step->reason[0]))
        return;
    while (search->steps[--search->step_count].purpose == STEP_WIDEN && search->step_count > 0)
        continue;
}

static bool check_step(const struct search *search, const struct summary *summary,
                       const char *folder, enum step_purpose purpose, struct error *error)
{
    if (!summary->end)
        return error_set(error, "the journal of %s is damaged; choose another --out", folder);
    if (summary->group_count != group_settings_count(search->whole))
        return error_set(error, "%s is not a step of this search; choose another --out", folder);
    summary = summary->groups[search->criteria.group];
    bool wants_probe =
        search->sweep.count == 0 && search->bounds.first_load == 0 && search->step_count == 0;
    if (summary->workload->simulated != (search->run->simulated_ns > 0) ||
        (purpose == STEP_PROBE) != wants_probe ||
        (summary->offered != NULL) != (search_has_rate(search) && !wants_probe))
        return error_set(error, "%s is not a step of this search; choose another --out", folder);
    return search->most_units == 0 || summary->workload->units <= search->most_units ||
           error_set(error, "%s has %s %ss, above the upper bound of %s; choose another --out",
                     folder, text_count(summary->workload->units).text, search->scope.catalog->unit,
                     text_count(search->most_units).text);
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
    bool fits = check_step(search, summary, folder, (enum step_purpose)purpose, error);
    if (fits) {
        struct search_step *step = search_add_step(search);
        *step = (struct search_step){
            .purpose = (enum step_purpose)purpose,
            .is_long = is_long,
            .load = search->bounds.varied->load_of(summary->groups[search->criteria.group]),
            .folder = arena_text(&search->arena, folder)};
        criteria_judge(&search->criteria, summary, step, &search->arena);
        if (purpose == STEP_WIDEN && step > search->steps && step[-1].load != step->load)
            // The step that this one repeated with more connections was dropped on resuming, so
            // this is now an ordinary step.
            step->purpose = STEP_BISECT;
        forget_if_worth_repeating(search);
    }
    summary_free(summary);
    return fits;
}

bool search_json_resume(struct search *search, json_t *root, struct error *error)
{
    json_t *steps = json_object_get(root, "steps");
    json_t *earlier = json_object_get(root, "settings"), *wanted = settings_json(search);
    series_settings_upgrade(earlier, search->whole);
    bool going = json_is_array(steps) && json_is_object(earlier)
                     ? series_settings_match(search->invocation, earlier, wanted, error)
                     : error_set(error, SEARCH_FILE " is damaged; choose another --out");
    json_decref(wanted);
    for (size_t i = 0; going && i < json_array_size(steps); i++)
        going = resume_step(search, json_array_get(steps, i), error);
    return going || error_wrap(error, "cannot resume the search in %s", search->folder);
}
