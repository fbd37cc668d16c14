#include "controller/search/search.h"

#include "controller/journal/result_values.h"
#include "controller/workloads/tpcc/rules.h"

#include <math.h>

static bool clients_ran_out(const struct search *search)
{
    for (size_t i = 0; i < search->step_count; i++) {
        if (search->steps[i].outcome == STEP_FAILED_CLIENTS)
            return true;
    }
    return false;
}

static const char *headline_of(struct search *search, const struct decision *decision)
{
    const struct search_step *best = decision->best;
    if (decision->ending == ENDING_INCONCLUSIVE)
        return best ? arena_format(&search->arena, "Inconclusive: %s warehouse%s passed so far",
                                   text_count(best->warehouses).text, text_plural(best->warehouses))
                    : "Inconclusive: no step has passed yet";
    if (!best)
        return decision->ending == ENDING_NONE ? "No step has passed yet" : "No step passed";
    if (search->sweep.count > 0 && search->sweep.setting != SWEEP_WAREHOUSES)
        return arena_format(&search->arena, "Best passing step: %s NOPM with --%s %g",
                            rate_text(best->nopm).text, sweep_name(&search->sweep),
                            sweep_value_of(&search->sweep, best));
    bool is_limit = decision->ending == ENDING_DATABASE;
    return arena_format(&search->arena, "%s %s warehouse%s, at %s NOPM",
                        is_limit ? "Sustains" : "Sustains at least",
                        text_count(best->warehouses).text, text_plural(best->warehouses),
                        rate_text(best->nopm).text);
}

static const char *advice_of(const struct search *search, enum ending ending)
{
    switch (ending) {
    case ENDING_DATABASE:
        return search_max_warehouses(search) > 0 ? "The database's limit was found."
                                                 : "Not even the smallest load passed.";
    case ENDING_ALL_PASSED:
        return search->run->simulated_ns > 0 || search->run->units > 0
                   ? "Every warehouse up to -w passed, so the limit lies higher: load more, and "
                     "raise -w."
                   : "All loaded warehouses passed, so the limit lies higher: load more.";
    case ENDING_CLIENTS:
        return "The clients ran out first, so the database's limit is not known: add agents.";
    case ENDING_POOL:
        return search->run->connections > 0
                   ? "The connection pool may be the limit: waiting for a connection made up most "
                     "of the latency. Raise --connections, or leave it to the search."
                   : "The connection pool may be the limit: waiting for a connection made up most "
                     "of the latency, and the server has no more to spare. Raise max_connections, "
                     "or the CONNECTION LIMIT of the role or database.";
    case ENDING_INCONCLUSIVE:
        return "A step and its repeat met an outage, errors or an agent's pause, which need not "
               "come from the load, so the database's limit is not known. Remove the cause; the "
               "same command with the same --out carries on.";
    case ENDING_SWEPT:
        return clients_ran_out(search) ? "The sweep is complete, but the clients ran out in some "
                                         "steps, so the peak may lie higher: add agents."
                                       : "The sweep is complete.";
    default:
        return "The search is unfinished. The same command with the same --out carries on.";
    }
}

struct conclusion conclusion_of(struct search *search)
{
    struct arena *arena = &search->arena;
    struct decision decision = search_decision(search);
    const char *detail = advice_of(search, decision.ending);
    const struct search_step *limiting = decision.limiting;
    if (limiting)
        detail = arena_format(arena, "%s At %s warehouse%s, %s.", detail,
                              text_count(limiting->warehouses).text,
                              text_plural(limiting->warehouses), limiting->reason);
    const struct search_step *best = decision.best;
    if (best && best->wait_scale > 0 &&
        best->nopm * best->measured_s / 60 < FEWEST_TELLING_HEADLINES)
        detail = arena_format(arena,
                              "%s The answer rests on too few New-Orders to judge its efficiency: "
                              "lengthen --duration.",
                              detail);
    bool paced = search->run->tpcc.wait_scale > 0 || search->sweep.setting == SWEEP_WAIT_SCALE;
    return (struct conclusion){
        .headline = arena_format(arena, "%s%s", headline_of(search, &decision),
                                 search->run->simulated_ns > 0 ? " (simulated)" : ""),
        .detail = detail,
        .pass_mark = arena_format(arena, "A step passes when it %s.",
                                  criteria_describe(&search->criteria, paced, arena)),
    };
}

enum curve {
    CURVE_LOAD,
    CURVE_NOPM,
    CURVE_CEILING,
    CURVE_P50,
    CURVE_P90,
    CURVE_P99,
    CURVES,
};

struct points {
    size_t count;
    double *values[CURVES];
    const char **labels;
    bool *failed;
};

// The last step at the least load above `floor`, since a repeat outdates the step before it.
static const struct search_step *next_by_load(const struct search *search, double floor)
{
    const struct search_step *found = NULL;
    for (size_t i = 0; i < search->step_count; i++) {
        double load = sweep_value_of(&search->sweep, &search->steps[i]);
        if (load > floor && (!found || load <= sweep_value_of(&search->sweep, found)))
            found = &search->steps[i];
    }
    return found;
}

static size_t count_unpaced(const struct search *search)
{
    size_t count = 0;
    for (size_t i = 0; i < search->step_count; i++)
        count += !search->steps[i].latency_includes_queue;
    return count;
}

static struct points gather_points(struct search *search)
{
    struct arena *arena = &search->arena;
    struct points points = {.labels = arena_new(arena, search->step_count, sizeof(char *)),
                            .failed = arena_new(arena, search->step_count, sizeof(bool))};
    for (size_t curve = 0; curve < CURVES; curve++)
        points.values[curve] = arena_new(arena, search->step_count, sizeof(double));
    bool any_paced = count_unpaced(search) < search->step_count;
    double load = -1;
    for (const struct search_step *step; (step = next_by_load(search, load)); points.count++) {
        load = sweep_value_of(&search->sweep, step);
        const double values[CURVES] = {load,
                                       step->nopm,
                                       step->ceiling_nopm,
                                       step->new_order_us.p50,
                                       step->new_order_us.p90,
                                       step->new_order_us.p99};
        bool other_latency = any_paced && !step->latency_includes_queue;
        for (size_t curve = 0; curve < CURVES; curve++)
            points.values[curve][points.count] =
                other_latency && curve >= CURVE_P50 ? NAN : values[curve];
        points.labels[points.count] =
            arena_format(arena, "%s: --%s %g", step->folder, sweep_name(&search->sweep), load);
        points.failed[points.count] = step->outcome != STEP_PASSED;
    }
    return points;
}

static void add_charts(struct document *document, struct search *search)
{
    struct points points = gather_points(search);
    struct axis load = {.title = sweep_name(&search->sweep), .unit = UNIT_WHOLE};
    if (search->sweep.setting == SWEEP_WAIT_SCALE)
        load = (struct axis){.title = "wait-scale (load rises to the right)", .reversed = true};
    struct chart chart = {
        .title = "Throughput against load",
        .empty_note = "No step has run yet.",
        .kind = CHART_POINTS,
        .x = load,
        .y = {.title = "New-Orders per minute"},
        .count = points.count,
        .xs = points.values[CURVE_LOAD],
        .labels = points.labels,
        .flagged = points.failed,
        .flag_name = "failed step",
        .series = {{"NOPM", points.values[CURVE_NOPM]}},
    };
    if (search->run->tpcc.wait_scale > 0)
        chart.series[1] = (struct series){"ceiling for the pacing", points.values[CURVE_CEILING]};
    document_section(document, "curves", "Against load");
    document_chart(document, &chart);

    chart.title = "New-Order latency against load";
    chart.y = latency_axis;
    size_t unpaced = count_unpaced(search);
    if (unpaced > 0 && unpaced < search->step_count)
        chart.caption = "The unpaced step is left out: its latency does not include the queue.";
    chart.series[0] = (struct series){"p50", points.values[CURVE_P50]};
    chart.series[1] = (struct series){"p90", points.values[CURVE_P90]};
    chart.series[2] = (struct series){"p99", points.values[CURVE_P99]};
    document_chart(document, &chart);
}

static void add_step_row(struct table *table, const struct search_step *step)
{
    table_link(table, step->folder, arena_format(table->arena, "%s/report.html", step->folder));
    table_cell(table, "%s", step_purpose_names[step->purpose]);
    if (step->outcome == STEP_PASSED)
        table_badge(table, TONE_GOOD, "pass");
    else if (step->outcome == STEP_DISTURBED)
        table_badge(table, TONE_CAUTION, "unclear");
    else
        table_badge(table, TONE_BAD, step->dropped ? "dropped" : "fail");
    table_count(table, step->warehouses);
    table_count(table, step->connections);
    table_cell(table, "%g", step->wait_scale);
    table_cell(table, "%s", rate_text(step->nopm).text);
    if (isnan(step->efficiency))
        table_cell(table, "-");
    else
        table_cell(table, "%.1f%%", floor(10 * step->efficiency) / 10);
    const double latencies_us[] = {step->new_order_us.p50, step->new_order_us.p99};
    for (size_t i = 0; i < ARRAY_LENGTH(latencies_us); i++)
        table_cell(table, "%s",
                   isnan(latencies_us[i]) ? "-" : text_latency((uint64_t)latencies_us[i]).text);
}

static void add_steps(struct document *document, const struct search *search, const char *pass_mark)
{
    document_section(document, "steps", "Steps");
    struct table *table = document_table(
        document, (const char *[]){"Step", "Purpose", "Result", ">Warehouses", ">Conns", ">Waits",
                                   ">NOPM", ">Efficiency", ">p50", ">p99", NULL});
    document_paragraph(document,
                       "Each step is a result folder. Latencies are New-Order's.%s %s Sound means "
                       "that its figures can be trusted.",
                       count_unpaced(search) > 0
                           ? " Without waits they leave out the queue for a connection, so they "
                             "cannot be set against those of paced steps."
                           : "",
                       pass_mark);
    for (size_t i = 0; i < search->step_count; i++) {
        const struct search_step *step = &search->steps[i];
        add_step_row(table, step);
        if (step->outcome != STEP_PASSED)
            document_item(document, "%s: %s", step->folder, step->reason);
        else if (step->efficiency < search->criteria.min_efficiency)
            document_item(document,
                          "%s: passed although its efficiency was under %g%%, because with so few "
                          "New-Orders chance can explain that. A longer --duration would tell.",
                          step->folder, search->criteria.min_efficiency);
    }
}

void search_write_document(struct search *search, enum document_format format, FILE *out)
{
    struct conclusion conclusion = conclusion_of(search);
    enum ending ending = search_decision(search).ending;
    bool conclusive = ending == ENDING_DATABASE && search_max_warehouses(search) > 0;
    struct document document = {.page_title = conclusion.headline,
                                .page_subtitle = search->invocation->command,
                                .shown_in = IN_SUMMARY};
    document_heading(&document, "%s", conclusion.headline);
    document.shown_in = IN_BOTH;
    document_banner(&document,
                    conclusive               ? TONE_GOOD
                    : ending == ENDING_SWEPT ? TONE_NEUTRAL
                                             : TONE_CAUTION,
                    "Result:", "%s", conclusion.detail);
    add_charts(&document, search);
    if (search->step_count > 0)
        add_steps(&document, search, conclusion.pass_mark);
    document_footer(&document, tpcc_workload_rules.disclaimer);
    document.shown_in = IN_SUMMARY;
    document_paragraph(&document, "Result folder: %s", search->folder);
    document_write(&document, format, out);
    document_fini(&document);
}
