#include "controller/journal/result_values.h"
#include "controller/trend/trend.h"

#include <math.h>

enum {
    TREND_FORMAT = 1
};

static void put_past_result(json_t *object, const struct trend *trend, size_t index)
{
    const struct past_result *result = &trend->history.results[index];
    put_text(object, "result", result->name);
    put_text(object, "started_at", timestamp_text(result->started_unix_ns).text);
    put_value(object, "tags", json_incref(result->tags));
    put_flag(object, "sound", !result->unsoundness);
    put_text(object, "unsound_because", result->unsoundness);
    json_t *figures = put_object(object, "figures");
    for (size_t figure = 0; figure < trend->figure_count; figure++)
        put_number(figures, trend->figures[figure].listed.key,
                   trend->figures[figure].values[index]);
    json_t *bounds = put_array(object, "at_least");
    for (size_t figure = 0; figure < trend->figure_count; figure++)
        if (trend->figures[figure].is_bound[index])
            json_array_append_new(bounds, json_string(trend->figures[figure].listed.key));
    json_t *changed = put_array(object, "changed_settings");
    for (size_t i = 0; i < result->changed_count; i++) {
        json_t *entry = append_object(changed);
        put_text(entry, "group", result->changed[i].group);
        put_text(entry, "name", result->changed[i].name);
        put_text(entry, "before", result->changed[i].values[SIDE_A]);
        put_text(entry, "after", result->changed[i].values[SIDE_B]);
    }
}

static void put_lasting_change(json_t *object, const struct trend *trend,
                               const struct trend_change *change)
{
    const struct past_result *results = trend->history.results;
    put_text(object, "result", results[change->result].name);
    put_text(object, "figure", trend->figures[change->figure].listed.key);
    put_value(object, "tags", json_incref(results[change->result].tags));
    put_text(object, "previous_result", results[change->previous].name);
    put_value(object, "previous_tags", json_incref(results[change->previous].tags));
    put_number(object, "before", change->before);
    put_number(object, "after", change->after);
    put_number(object, "change_percent", 100 * (change->after / change->before - 1));
    put_text(object, "judgement", judgement_name(change->judgement));
}

static void put_newest(json_t *object, const struct trend *trend)
{
    put_text(object, "result", trend->newest_name);
    put_number(object, "age_s", round(trend->newest_age_s));
    json_t *figures = put_object(object, "figures");
    for (size_t i = 0; i < trend->figure_count; i++) {
        const struct judged_newest *newest = &trend->figures[i].newest;
        const struct difference *difference = &newest->judged.difference;
        double percent = difference->has_interval ? 100 : NAN;
        json_t *entry = put_object(figures, trend->figures[i].listed.key);
        put_figure(entry, "value", trend_newest_value(&trend->figures[i]), false);
        put_number(entry, "stretch", newest->level);
        put_count(entry, "stretch_runs", newest->segment_runs);
        put_text(entry, "stretch_from",
                 isnan(newest->level)
                     ? NULL
                     : trend->history.results[trend->figures[i].baseline_from].name);
        put_number(entry, "change_percent", percent * difference->change);
        put_number(entry, "low_percent", percent * difference->low);
        put_number(entry, "high_percent", percent * difference->high);
        put_text(entry, "judgement", judgement_name(newest->judged.judgement));
    }
}

void trend_write_json(const struct trend *trend, FILE *out)
{
    const struct history *history = &trend->history;
    json_t *root = json_object();
    put_count(root, "format", TREND_FORMAT);
    put_flag(root, "simulated", history->results->simulated);
    json_t *changes = put_array(root, "changes");
    for (size_t i = 0; i < trend->change_count; i++)
        put_lasting_change(append_object(changes), trend, &trend->changes[i]);
    json_t *details = put_array(root, "detail_changes");
    for (size_t i = 0; i < trend->detail_change_count; i++)
        put_lasting_change(append_object(details), trend, &trend->changes[trend->change_count + i]);
    put_newest(put_object(root, "newest"), trend);
    put_value(root, "fail_if_worse", gate_json(trend->gate));
    json_t *results = put_array(root, "results");
    for (size_t i = 0; i < history->count; i++)
        put_past_result(append_object(results), trend, i);
    json_t *skipped = put_array(root, "skipped");
    for (size_t i = 0; i < history->skipped_count; i++) {
        json_t *object = append_object(skipped);
        put_text(object, "result", history->skipped[i].name);
        put_text(object, "reason", history->skipped[i].skipped_because);
    }
    put_text(root, "disclaimer", history->results->workload->disclaimer);
    print_json(root, out);
}
