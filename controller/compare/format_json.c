#include "controller/compare/comparison.h"

#include <jansson.h>
#include <math.h>

enum {
    COMPARISON_FORMAT = 1
};

static json_t *number_if(bool present, double value)
{
    return present && isfinite(value) ? json_real(value) : json_null();
}

static json_t *side_json(const struct side *side)
{
    return json_pack("{s:s, s:s, s:I, s:f, s:b, s:b}", "path", side->name, "label",
                     side->runs[0].summary->header->label, "runs", (json_int_t)side->run_count,
                     "measured_s", side->whole->seconds, "sound", side->sound, "simulated",
                     side->simulated);
}

static json_t *figure_json(const struct comparison *comparison, size_t figure)
{
    const struct figure_change *change = &comparison->changes[figure];
    const struct difference *difference = &change->difference;
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:s}", "a",
                     number_if(true, comparison->sides[SIDE_A].estimates[figure].value), "b",
                     number_if(true, comparison->sides[SIDE_B].estimates[figure].value),
                     "change_percent", number_if(change->comparable, 100 * difference->change),
                     "low_percent", number_if(difference->has_interval, 100 * difference->low),
                     "high_percent", number_if(difference->has_interval, 100 * difference->high),
                     "judgement", judgement_name(change->judgement));
}

static json_t *limit_json(const struct comparison *comparison)
{
    if (comparison->limit_note == NULL)
        return json_null();
    json_t *failed = json_array();
    for (size_t figure = 0; figure < comparison->figure_count; figure++)
        if (comparison->changes[figure].fails)
            json_array_append_new(failed, json_string(comparison->changes[figure].key));
    return json_pack("{s:f, s:b, s:o}", "limit_percent", comparison->limit_percent, "passed",
                     !comparison->limit_exceeded, "failed", failed);
}

void comparison_write_json(struct comparison *comparison, FILE *out)
{
    const struct side *sides = comparison->sides;
    json_t *figures = json_object();
    for (size_t figure = 0; figure < comparison->figure_count; figure++)
        json_object_set_new(figures, comparison->changes[figure].key,
                            figure_json(comparison, figure));
    json_t *differences = json_array();
    for (size_t i = 0; i < comparison->difference_count; i++) {
        const struct setting_difference *item = &comparison->differences[i];
        json_array_append_new(differences, json_pack("{s:s, s:s, s:s, s:s}", "group", item->group,
                                                     "name", item->name, "a", item->values[SIDE_A],
                                                     "b", item->values[SIDE_B]));
    }
    json_t *warnings = json_array();
    for (size_t i = 0; i < comparison->warning_count; i++)
        json_array_append_new(warnings, json_string(comparison->warnings[i]));

    json_t *root = json_pack("{s:i, s:o, s:o, s:f, s:b}", "format", COMPARISON_FORMAT, "a",
                             side_json(&sides[SIDE_A]), "b", side_json(&sides[SIDE_B]),
                             "confidence", CONFIDENCE, "covers_run_to_run_noise",
                             sides[SIDE_A].run_count > 1 && sides[SIDE_B].run_count > 1);
    json_object_set_new(root, "figures", figures);
    json_object_set_new(root, "differences", differences);
    json_object_set_new(root, "warnings", warnings);
    json_object_set_new(root, "fail_if_worse", limit_json(comparison));
    json_object_set_new(root, "disclaimer", json_string(comparison->workload->disclaimer));
    json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', out);
    json_decref(root);
}
