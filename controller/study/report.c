#include "controller/study/report.h"

#include "controller/journal/folder.h"
#include "controller/journal/result_values.h"
#include "controller/study/report_findings.h"
#include "controller/workloads/workloads.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum {
    STUDY_JSON_FORMAT = 1
};

static void put_change(json_t *object, struct judged_change judged)
{
    const struct difference *difference = &judged.difference;
    put_number(object, "change_percent", 100 * difference->change);
    put_number(object, "low_percent", difference->has_interval ? 100 * difference->low : NAN);
    put_number(object, "high_percent", difference->has_interval ? 100 * difference->high : NAN);
    put_text(object, "judgement", judgement_name(judged.judgement));
}

static void put_variant(json_t *object, const struct study_findings *findings, size_t variant)
{
    const struct study_variant *given = &findings->outline->variants[variant];
    const struct side *side = &findings->sides[variant];
    struct arena arena = {0};
    put_text(object, "name", given->name);
    put_text(object, "description", given->description);
    json_t *changes = put_array(object, "changes");
    for (size_t i = 0; i < given->changes.count; i++)
        json_array_append_new(changes,
                              json_string(arena_printable(&arena, given->changes.items[i])));
    json_t *runs = put_array(object, "runs");
    for (size_t run = 0; run < findings->round_count; run++) {
        json_t *item = append_object(runs);
        put_count(item, "round", findings->rounds[run]);
        put_text(item, "folder",
                 arena_format(&arena, "%s/run-%zu", given->name, findings->rounds[run]));
        put_flag(item, "sound", side->runs[run].is_sound);
        json_t *missed = put_array(item, "missed_rules");
        for (size_t i = 0; i < side->runs[run].missed_count; i++) {
            json_t *entry = append_object(missed);
            put_text(entry, "rule", side->runs[run].missed[i].rule);
            put_text(entry, "observed", side->runs[run].missed[i].observed);
        }
        for (size_t i = 0; i < KEY_FIGURES; i++)
            put_figure(item, findings->contest.figures[side->list.key_figures[i]].key,
                       estimate_value(side->runs[run].figures[side->list.key_figures[i]]), false);
    }
    json_t *figures = put_object(object, "figures");
    for (size_t figure = 0; figure < side->list.count; figure++) {
        if (!contest_shows(&findings->contest, figure))
            continue;
        json_t *item = put_object(figures, findings->contest.figures[figure].key);
        put_figure(item, "value", contest_value(&findings->contest, variant, figure), false);
        if (variant > 0)
            put_change(item, contest_judge(&findings->contest, 0, variant, figure));
    }
    put_value(object, "server", side_server_json(&side->server));
    struct setting_difference *list;
    json_t *differences = put_array(object, "differences");
    for (size_t i = 0, count = study_differences(findings, variant, &list, &arena); i < count;
         i++) {
        json_t *item = append_object(differences);
        put_text(item, "group", list[i].group);
        put_text(item, "name", list[i].name);
        put_text(item, "first", list[i].values[SIDE_A]);
        put_text(item, "value", list[i].values[SIDE_B]);
    }
    arena_clear(&arena);
}

static bool all_sound(const struct study_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->sides[i].unsoundness)
            return false;
    return true;
}

static void write_json(const struct study_findings *findings, FILE *out)
{
    json_t *root = json_object();
    put_count(root, "format", STUDY_JSON_FORMAT);
    conclusion_put(root, &findings->conclusion, &findings->contest);
    put_text(root, "title", findings->outline->title);
    put_text(root, "description", findings->outline->description);
    put_flag(root, "sound", all_sound(findings));
    put_number(root, "confidence", CONFIDENCE);
    put_count(root, "rounds", findings->round_count);
    put_count(root, "rounds_planned", findings->outline->rounds);
    put_value(root, "repeats_needed",
              findings->repeats_needed > 0 ? json_integer((json_int_t)findings->repeats_needed)
                                           : NULL);
    put_flag(root, "fresh_copies", findings->outline->has_fresh_copies);
    json_t *variants = put_array(root, "variants");
    for (size_t i = 0; i < findings->count; i++)
        put_variant(append_object(variants), findings, i);
    json_t *warnings = put_array(root, "warnings");
    for (size_t i = 0; i < findings->warning_count; i++)
        json_array_append_new(warnings, json_string(findings->warnings[i]));
    put_text(root, "disclaimer", workload_rules_of(findings->sides->first)->disclaimer);
    print_json(root, out);
}

struct study_file {
    const char *name;
    const struct study_findings *findings;
    bool is_json;
    enum document_format format;
};

static bool write_file(void *context, FILE *out, struct error *error)
{
    const struct study_file *file = context;
    if (file->is_json)
        write_json(file->findings, out);
    else
        study_write_document(file->findings, file->format, out);
    if (fflush(out) != 0 || ferror(out))
        return error_set(error, "cannot write the study's result: %s", strerror(errno));
    return true;
}

bool study_report(const struct study_outline *outline, enum study_format format, FILE *out,
                  struct junit *junit, bool *is_sound, struct error *error)
{
    struct study_findings findings = {0};
    struct study_file files[] = {
        [STUDY_TEXT] = {"study.txt", &findings, .format = DOCUMENT_TEXT},
        [STUDY_MARKDOWN] = {"study.md", &findings, .format = DOCUMENT_MARKDOWN},
        [STUDY_JSON] = {"study.json", &findings, .is_json = true},
        {"study.html", &findings, .format = DOCUMENT_HTML},
    };
    bool done = study_findings_make(&findings, outline, error);
    for (size_t i = 0; done && i < ARRAY_LENGTH(files); i++)
        done = folder_replace_file(outline->folder, files[i].name, write_file, &files[i], error);
    if (done && format == STUDY_JUNIT)
        study_add_cases(&findings, junit);
    else
        done = done && write_file(&files[format], out, error);
    *is_sound = all_sound(&findings);
    study_findings_fini(&findings);
    return done;
}
