#include "controller/search/by_warehouses.h"
#include "controller/search/search.h"

#include "common/measure/catalog.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum curve {
    CURVE_LOAD,
    CURVE_THROUGHPUT,
    CURVE_CEILING, // the highest throughput that the think times or the rate allow
    CURVE_P50,
    CURVE_P90,
    CURVE_P99,
    CURVES,
};

struct point {
    const struct search_step *step;
    double values[CURVES];
};

static bool is_outdated(const struct search *search, size_t index)
{
    for (size_t later = index + 1; later < search->step_count; later++)
        if (search->steps[later].load == search->steps[index].load)
            return true;
    return false;
}

static size_t count_unpaced(const struct search *search)
{
    size_t count = 0;
    for (size_t i = 0; i < search->step_count; i++)
        count += !search->steps[i].latency_includes_queue;
    return count;
}

// Returns the latencies to show for a step. With a rate they are those of all transaction types,
// and otherwise those of the type that the throughput counts, such as New-Order.
static struct step_latency latency_shown(const struct search *search,
                                         const struct search_step *step)
{
    return search_has_rate(search) ? step->all_us : step->leading_us;
}

static const char *leading_title(const struct search *search)
{
    return catalog_type_title(search->scope.catalog, catalog_leading_type(search->scope.catalog));
}

static struct point point_of(const struct search *search, const struct search_step *step)
{
    struct step_latency latency = latency_shown(search, step);
    if (!step->latency_includes_queue && count_unpaced(search) < search->step_count)
        latency = (struct step_latency){UNKNOWN_VALUE, UNKNOWN_VALUE, UNKNOWN_VALUE, UNKNOWN_VALUE};
    bool has_rate = search_has_rate(search);
    return (struct point){step,
                          {step->load, search_goes_by_tps(search) ? step->tps : step->throughput,
                           has_rate ? step->offered_tps : step->ceiling, latency.p50.least,
                           latency.p90.least, latency.p99.least}};
}

static int compare_points(const void *left, const void *right, void *curve)
{
    double a = ((const struct point *)left)->values[*(enum curve *)curve];
    double b = ((const struct point *)right)->values[*(enum curve *)curve];
    return (a > b) - (a < b);
}

// A chart of the latest step at each load, along `x`. Its series are the curves from `first` on,
// one for each name.
static struct chart chart_of_steps(struct search *search, enum curve x, enum curve first,
                                   const char *const *names)
{
    struct arena *arena = &search->arena;
    struct point *points = arena_new(arena, search->step_count + 1, sizeof *points);
    size_t count = 0;
    for (size_t i = 0; i < search->step_count; i++)
        if (search->steps[i].purpose != STEP_PROBE && !is_outdated(search, i))
            points[count++] = point_of(search, &search->steps[i]);
    qsort_r(points, count, sizeof *points, compare_points, &x);

    const char **labels = arena_new(arena, count, sizeof *labels);
    bool *failed = arena_new(arena, count, sizeof *failed);
    double *values = arena_new(arena, CURVES * count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const struct search_step *step = points[i].step;
        labels[i] = arena_format(arena, "%s: --%s %.12g", step->folder, search->bounds.varied->name,
                                 step->load);
        failed[i] = step->outcome != STEP_PASSED;
        for (size_t curve = 0; curve < CURVES; curve++)
            values[curve * count + i] = points[i].values[curve];
    }
    struct chart chart = {.empty_note = "No step has run yet.",
                          .kind = CHART_POINTS,
                          .count = count,
                          .xs = &values[x * count],
                          .labels = labels,
                          .flagged = failed,
                          .flag_name = "failed step"};
    for (size_t i = 0; names[i]; i++)
        chart.series[i] = (struct series){names[i], &values[(first + i) * count]};
    return chart;
}

static struct axis load_axis(struct search *search)
{
    const struct varied_setting *varied = search->bounds.varied;
    if (search_varies_rate(search))
        return (struct axis){.title = "offered transactions a second"};
    if (varied->whole)
        return (struct axis){.title = varied->name, .unit = UNIT_WHOLE};
    return (struct axis){
        .title = arena_format(&search->arena, "%s (load rises to the right)", varied->name),
        .reversed = true};
}

static void add_throughput_chart(struct document *document, struct search *search)
{
    const struct workload_rules *workload = search->scope.workload;
    bool has_rate = search_has_rate(search);
    const char *names[] = {has_rate ? "achieved" : workload->throughput->title,
                           has_rate ? "offered" : NULL, NULL};
    for (size_t i = 0; i < search->step_count; i++)
        if (!isnan(search->steps[i].ceiling))
            names[1] = "most that the waits allow";
    struct chart chart = chart_of_steps(search, CURVE_LOAD, CURVE_THROUGHPUT, names);
    chart.title = "Throughput against load";
    chart.x = load_axis(search);
    chart.y.title = has_rate ? "transactions a second" : workload->throughput->meaning;
    document_chart(document, &chart);
}

static void add_latency_chart(struct document *document, struct search *search)
{
    bool by_rate = search_varies_rate(search);
    struct chart chart = chart_of_steps(search, by_rate ? CURVE_THROUGHPUT : CURVE_LOAD, CURVE_P50,
                                        (const char *[]){"p50", "p90", "p99", NULL});
    chart.y = latency_axis;
    if (by_rate) {
        chart.title = "Latency against achieved throughput";
        chart.x.title = "achieved transactions a second";
    } else {
        chart.title =
            search_has_rate(search)
                ? "Latency against load"
                : arena_format(&search->arena, "%s latency against load", leading_title(search));
        chart.x = load_axis(search);
    }
    size_t unpaced = count_unpaced(search);
    if (search_has_rate(search))
        chart.caption = "In a step that fell behind, latency keeps growing, so it depends on the "
                        "step's length.";
    else if (unpaced > 0 && unpaced < search->step_count)
        chart.caption = "The unpaced step is left out: its latency does not include the queue.";
    document_chart(document, &chart);
}

static void add_latency_cells(struct table *table, struct step_latency latency)
{
    const struct figure_value values[] = {latency.p50, latency.p90, latency.p99};
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++)
        table_cell(table, "%s", value_cell(IN_MICROSECONDS, values[i]).text);
}

static void add_step_row(struct table *table, const struct search *search,
                         const struct search_step *step)
{
    table_link(table, step->folder, arena_format(table->arena, "%s/report.html", step->folder));
    table_cell(table, "%s", step_purpose_names[step->purpose]);
    if (step->outcome == STEP_PASSED)
        table_badge(table, TONE_GOOD, "pass");
    else if (step->outcome == STEP_NOT_JUDGED)
        table_cell(table, "-");
    else if (step->outcome == STEP_DISTURBED)
        table_badge(table, TONE_CAUTION, "unclear");
    else
        table_badge(table, TONE_BAD, step->dropped ? "dropped" : "fail");
    if (search_varies_rate(search))
        table_cell(table, "%s", step->load > 0 ? text_tps(step->load).text : "unpaced");
    else
        table_count(table, step->units);
    table_count(table, step->connections);
    if (!search_goes_by_tps(search)) {
        table_cell(table, "%g", step->wait_scale);
        table_cell(
            table, "%s",
            figure_unit_text(search->scope.workload->throughput->unit, step->throughput).text);
        if (isnan(step->efficiency))
            table_cell(table, "-");
        else
            table_cell(table, "%.1f%%", floor(10 * step->efficiency) / 10);
    }
    table_cell(table, "%s", text_tps(step->tps).text);
    add_latency_cells(table, latency_shown(search, step));
}

static struct table *table_of_steps(struct document *document, const struct search *search)
{
    char *load = arena_format(&document->arena, ">%ss", search->scope.catalog->unit);
    load[1] = (char)toupper((unsigned char)load[1]);
    if (search_goes_by_tps(search))
        return document_table(document,
                              (const char *[]){"Step", "Purpose", "Result",
                                               search_varies_rate(search) ? ">Offered" : load,
                                               ">Conns", ">tps", ">p50", ">p90", ">p99", NULL});
    bool varies_waits = search->bounds.varied == &varied_wait_scale;
    const char *throughput =
        arena_format(&document->arena, ">%s", search->scope.workload->throughput->title);
    return document_table(document, (const char *[]){"Step", "Purpose", "Result", load, ">Conns",
                                                     varies_waits ? ">Wait scale" : "+>Wait scale",
                                                     throughput, ">Efficiency", "+>tps", ">p50",
                                                     "+>p90", ">p99", NULL});
}

// Explains only the marks and words that the table of steps has.
static const char *table_notes(struct search *search)
{
    bool has_bound = false, has_dropped = false;
    for (const struct search_step *step = search->steps; step < search->steps + search->step_count;
         step++) {
        has_bound |= value_is_bound(latency_shown(search, step).p99);
        has_dropped |= step->dropped;
    }
    const char *unpaced =
        search_has_rate(search)
            ? " The probe ran at full speed, so its latencies leave out the wait for a connection."
            : " In steps without keying and think times, they leave out the wait for a connection, "
              "so they cannot be compared with those of paced steps.";
    return arena_format(
        &search->arena, "The latencies are those of %s.%s%s%s",
        search_goes_by_tps(search) ? "all transactions" : leading_title(search),
        count_unpaced(search) > 0 ? unpaced : "",
        has_bound ? " A > marks a lower bound, where work was left undone." : "",
        has_dropped ? " A dropped step was stopped early, once it was clear that it would fail."
                    : "");
}

static bool is_first_with_remedy(const struct search *search, size_t index, const char *remedy)
{
    for (const struct search_step *step = search->steps; step < search->steps + index; step++)
        for (size_t i = 0; i < step->diagnosis.count; i++)
            if (strcmp(step->diagnosis.causes[i].remedy, remedy) == 0)
                return false;
    return true;
}

static void add_steps(struct document *document, struct search *search, const char *pass_mark)
{
    document_section(document, "steps", "Steps");
    struct table *table = table_of_steps(document, search);
    // The reason why the limiting step failed is not listed here, because the search's answer gives
    // it.
    const struct search_step *limiting = search_decision(search).limiting;

    for (size_t i = 0; i < search->step_count; i++) {
        const struct search_step *step = &search->steps[i];
        add_step_row(table, search, step);
        if (step->reason[0] && step != limiting)
            document_item(document, "%s: %s", step->folder, step->reason);
        if (!step->reason[0] && step->efficiency < search->criteria.min_efficiency)
            document_item(document,
                          "%s: passed although its efficiency was under %g%%, because with so few "
                          "%ss chance can explain that. A longer --duration would tell.",
                          step->folder, search->criteria.min_efficiency,
                          search->scope.workload->leading_title);
        if (step->stragglers)
            document_item(document, "%s, stragglers: %s.", step->folder, step->stragglers);
        for (size_t k = 0; k < step->diagnosis.count; k++) {
            const char *remedy = step->diagnosis.causes[k].remedy;
            bool is_new = is_first_with_remedy(search, i, remedy);
            document_item(document, "%s, diagnosis: %s.%s%s", step->folder,
                          step->diagnosis.causes[k].detail, is_new ? " " : "",
                          is_new ? remedy : "");
        }
    }
    document_paragraph(document, "%s Sound means that its figures can be trusted. %s", pass_mark,
                       table_notes(search));
}

void search_write_document(struct search *search, enum document_format format, FILE *out)
{
    struct search_answer answer = search_answer_of(search);
    struct decision decision = search_decision(search);
    enum ending ending = decision.ending;
    bool conclusive = ending == ENDING_DATABASE && decision.best != NULL;
    struct document document = {.page_title = answer.sentence,
                                .page_subtitle = search->invocation->command,
                                .shown_in = IN_SUMMARY};
    document_heading(&document, "%s", answer.sentence);
    document.shown_in = IN_BOTH;
    document_banner(&document,
                    conclusive               ? TONE_GOOD
                    : ending == ENDING_SWEPT ? TONE_NEUTRAL
                                             : TONE_CAUTION,
                    "Result:", "%s", answer.detail);
    document_section(&document, "curves", "Against load");
    add_throughput_chart(&document, search);
    add_latency_chart(&document, search);
    if (search->step_count > 0)
        add_steps(&document, search, answer.pass_mark);
    document_footer(&document, search->scope.workload->disclaimer);
    document.shown_in = IN_SUMMARY;
    document_paragraph(&document, "Result folder: %s", search->folder);
    document_write(&document, format, out);
    document_fini(&document);
}
