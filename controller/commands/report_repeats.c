#include "controller/commands/report_repeats.h"

#include "controller/journal/result_values.h"
#include "controller/workloads/workloads.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    REPEATS_FORMAT = 1
};

struct repeated_run {
    const char *name;
    const char *unsoundness; // NULL for a sound run
    const char *missed; // the --require rules that it missed, with its values; NULL if it met all
};

struct repeats {
    struct side *side;
    const struct output_settings *output;
    const struct workload_rules *workload;
    struct repeated_run *runs;
    size_t unsound_count;
    size_t missing_count; // how many runs missed a --require rule
    json_t *runs_json;
    struct document document;
};

static const char *judge_rules(struct repeats *repeats, const struct verdict *verdict,
                               json_t *array)
{
    struct arena *arena = &repeats->document.arena;
    result_json_put_requirements(array, verdict, &repeats->output->require);
    char **missed = arena_new(arena, json_array_size(array), sizeof *missed);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *requirement = json_array_get(array, i);
        if (!json_is_true(json_object_get(requirement, "met")))
            missed[count++] = arena_format(
                arena, "%s (with %s)", json_string_value(json_object_get(requirement, "rule")),
                json_string_value(json_object_get(requirement, "observed")));
    }
    return count > 0 ? arena_join(arena, missed, count) : NULL;
}

static void add_repeat(struct repeats *repeats, size_t index, const struct summary *summary)
{
    const char *folder = repeats->side->folders[index];
    struct repeated_run *run = &repeats->runs[index];
    struct verdict verdict = workload_verdict(summary);
    run->name = strrchr(folder, '/') + 1;
    if (!verdict.sound)
        run->unsoundness = arena_text(&repeats->document.arena, verdict_unsoundness(&verdict));
    json_t *object = append_object(repeats->runs_json);
    put_text(object, "folder", run->name);
    put_number(object, repeats->workload->throughput->key,
               repeats->side->runs[index].figures[THROUGHPUT_FIGURE].value);
    put_flag(object, "sound", verdict.sound);
    put_text(object, "unsoundness", run->unsoundness);
    run->missed = judge_rules(repeats, &verdict, put_array(object, "requirements"));
    repeats->unsound_count += !verdict.sound;
    repeats->missing_count += run->missed != NULL;
    if (repeats->output->junit) {
        struct output_settings output = *repeats->output;
        output.junit_suite = run->name;
        output_add_cases(&output, summary, folder);
    }
}

// A figure's 95% interval from Student's t, and its range over the runs. The interval is NAN if
// there are too few samples, or only a lower bound.
struct repeated_figure {
    double low, high;
    double min, max; // the lowest and the highest value of any run
};

static struct repeated_figure describe_figure(const struct side *side, size_t figure)
{
    struct estimate estimate = side->estimates[figure];
    double factor = estimate.freedom > 0 && !isinf(estimate.room_above)
                        ? exp(student_t(CONFIDENCE, estimate.freedom) * sqrt(estimate.variance))
                        : NAN;
    struct repeated_figure described = {
        estimate.value / factor, estimate.value * factor * (1 + estimate.room_above), NAN, NAN};
    for (size_t run = 0; run < side->run_count; run++) {
        described.min = fmin(described.min, side->runs[run].figures[figure].value);
        described.max = fmax(described.max, side->runs[run].figures[figure].value);
    }
    return described;
}

// Whether the report on repeats shows this figure. It shows the main figures of the whole measured
// interval, but not those of single stages of --rate, and any detail with a value above zero.
static bool is_shown(const struct side *side, size_t figure)
{
    const struct listed_figure *listed = &side->list.items[figure];
    return listed->rank == FIGURE_MAIN ? listed->stage == 0 : side->estimates[figure].value > 0;
}

static void add_range_cell(struct table *table, enum figure_unit unit, double low, double high)
{
    table_cell(table, "%s to %s", figure_unit_text(unit, low).text,
               figure_unit_text(unit, high).text);
}

static void add_figure_table(struct repeats *repeats)
{
    const struct side *side = repeats->side;
    struct table *table =
        document_table(&repeats->document, (const char *[]){"Figure", ">all runs", ">95% interval",
                                                            ">range of the runs", NULL});
    for (size_t figure = 0; figure < side->list.count; figure++) {
        const struct listed_figure *listed = &side->list.items[figure];
        struct estimate estimate = side->estimates[figure];
        if (!is_shown(side, figure) || listed->rank == FIGURE_FINE_DETAIL || isnan(estimate.value))
            continue;
        struct repeated_figure described = describe_figure(side, figure);
        table_cell(table, "%s", listed->title);
        table_cell(table, "%s", estimate_cell(listed->figure, estimate).text);
        if (isnan(described.low))
            table_cell(table, isinf(estimate.room_above) ? "a lower bound" : "too few samples");
        else
            add_range_cell(table, listed->figure.row->unit, described.low, described.high);
        add_range_cell(table, listed->figure.row->unit, described.min, described.max);
    }
}

static void add_run_table(struct repeats *repeats)
{
    struct document *document = &repeats->document;
    const char *rate = arena_format(&document->arena, ">%s", repeats->workload->throughput->title);
    struct table *table = document_table(document, (const char *[]){"Run", rate, "verdict", NULL});
    const struct repeated_run *end = repeats->runs + repeats->side->run_count;
    for (const struct repeated_run *run = repeats->runs; run < end; run++) {
        table_cell(table, "%s", run->name);
        table_cell(
            table, "%s",
            estimate_cell(repeats->side->list.items[THROUGHPUT_FIGURE].figure,
                          repeats->side->runs[run - repeats->runs].figures[THROUGHPUT_FIGURE])
                .text);
        table_cell(table, "%s%s", run->unsoundness ? "UNSOUND" : "sound",
                   run->missed ? ", FAILED a requirement" : "");
    }
    for (const struct repeated_run *run = repeats->runs; run < end; run++) {
        if (run->unsoundness)
            document_item(document, "%s is unsound: %s.", run->name, run->unsoundness);
        if (run->missed)
            document_item(document, "%s missed %s.", run->name, run->missed);
    }
}

static json_t *list_warnings(const struct side *side)
{
    const char *const warnings[][2] = {
        {"The last run is left out", side->left_out},
        {"The runs are not repeats", side->unlike_repeats},
        {"The latencies include a backlog, or work that was left undone", side->behind_rate},
        {"The figures leave out the failed transactions", side->failures},
        {"There is only one run",
         side->run_count == 1 ? "the intervals do not cover run-to-run noise" : NULL}};
    json_t *list = json_array();
    for (size_t i = 0; i < ARRAY_LENGTH(warnings); i++) {
        if (!warnings[i][1])
            continue;
        char *sentence = text_format("%s: %s.", warnings[i][0], warnings[i][1]);
        json_array_append_new(list, json_string(text_make_printable(sentence, false)));
        free(sentence);
    }
    return list;
}

static void write_repeats_document(struct repeats *repeats, FILE *out)
{
    const struct side *side = repeats->side;
    struct document *document = &repeats->document;
    struct arena *arena = &document->arena;
    document_heading(document, "%s %s%s over %zu run%s: %s%s%s",
                     workload_throughput_text(repeats->workload, side->whole).text,
                     repeats->workload->throughput->title, side->simulated ? " (simulated)" : "",
                     side->run_count, text_plural(side->run_count),
                     repeats->unsound_count
                         ? arena_format(arena, "%zu UNSOUND", repeats->unsound_count)
                         : "all sound",
                     repeats->missing_count
                         ? arena_format(arena, "; %zu FAILED a requirement", repeats->missing_count)
                         : "",
                     side->left_out ? "; one more was cut short" : "");
    json_t *warnings = list_warnings(side);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        document_item(document, "%s", json_string_value(json_array_get(warnings, i)));
    json_decref(warnings);
    add_run_table(repeats);
    add_figure_table(repeats);
    document_paragraph(document, "Throughput is the mean over all the measured time, and "
                                 "percentiles are those of the merged latencies.");
    document_footer(document, repeats->workload->disclaimer);
    document_write(document, output_document_format(repeats->output), out);
}

static void write_repeats_json(struct repeats *repeats)
{
    const struct side *side = repeats->side;
    json_t *root = json_object();
    put_count(root, "format", REPEATS_FORMAT);
    put_text(root, "workload", side->first->catalog->workload);
    put_flag(root, "simulated", side->simulated);
    put_flag(root, "sound", repeats->unsound_count == 0 && !side->left_out);
    put_number(root, "measured_s", side->whole->seconds);
    put_value(root, "warnings", list_warnings(side));
    put_value(root, "runs", json_incref(repeats->runs_json));
    json_t *figures = put_object(root, "figures");
    for (size_t figure = 0; figure < side->list.count; figure++) {
        if (!is_shown(side, figure))
            continue;
        struct repeated_figure described = describe_figure(side, figure);
        json_t *object = put_object(figures, side->list.items[figure].key);
        put_figure(object, "value", estimate_value(side->estimates[figure]), false);
        put_number(object, "low", described.low);
        put_number(object, "high", described.high);
        put_number(object, "min", described.min);
        put_number(object, "max", described.max);
    }
    put_text(root, "disclaimer", repeats->workload->disclaimer);
    print_json(root, stdout);
}

static void add_repeats_cases(struct repeats *repeats, struct junit *junit)
{
    FILE *out = junit_begin_summary(junit);
    write_repeats_document(repeats, out);
    junit_end_summary(junit, "repeats", out);
    const char *left_out = repeats->side->left_out;
    junit_add(junit, "repeats", "complete", left_out ? JUNIT_FAILED : JUNIT_PASSED, left_out);
}

static bool print_repeats(struct repeats *repeats, struct error *error)
{
    const struct side *side = repeats->side;
    for (size_t index = 0; index < side->run_count; index++) {
        struct summary *summary = summary_load(side->folders[index], error);
        if (!summary)
            return false;
        add_repeat(repeats, index, summary);
        summary_free(summary);
    }
    if (repeats->output->junit)
        add_repeats_cases(repeats, repeats->output->junit);
    else if (repeats->output->format == FORMAT_JSON)
        write_repeats_json(repeats);
    else
        write_repeats_document(repeats, stdout);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           error_set(error, "cannot write to standard output: %s", strerror(errno));
}

enum exit_status report_repeats(struct side *side, const struct output_settings *output,
                                struct error *error)
{
    struct repeats repeats = {.side = side,
                              .output = output,
                              .workload = workload_rules_of(side->first),
                              .runs =
                                  arena_new(&side->arena, side->run_count, sizeof *repeats.runs),
                              .runs_json = json_array()};
    bool printed = print_repeats(&repeats, error);
    json_decref(repeats.runs_json);
    document_fini(&repeats.document);
    if (!printed)
        return STATUS_FAILED;
    bool missed = output->require.count > 0 && repeats.missing_count > 0;
    return repeats.unsound_count > 0 || side->left_out || missed ? STATUS_REJECTED : STATUS_DONE;
}
