#include "controller/compare/servers.h"

#include "controller/compare/differences.h"
#include "controller/compare/side.h"
#include "controller/compare/wording.h"
#include "controller/diagnosis/diagnosis.h"
#include "controller/journal/result_values.h"

#include <math.h>
#include <strings.h>

enum {
    COMPARED_WAITS = 5
};

struct side_tally {
    struct side_tally *next;
    const char *label;
    double sum;
};

static struct side_tally *find_tally(struct side_tally *list, const char *label)
{
    // PostgreSQL 17 changed the case of some waits' names: WALSync became WalSync.
    while (list && strcasecmp(list->label, label) != 0)
        list = list->next;
    return list;
}

static void add_to_tally(struct side_tally **list, const char *label, double amount,
                         struct arena *arena)
{
    struct side_tally *tally = find_tally(*list, label);
    if (!tally) {
        tally = arena_new(arena, 1, sizeof *tally);
        *tally = (struct side_tally){*list, arena_text(arena, label), 0};
        *list = tally;
    }
    tally->sum += amount;
}

void side_server_add_run(struct side_server *server, const struct summary *summary,
                         struct arena *arena)
{
    struct arena scratch = {0};
    struct server_figures figures = server_figures_of(summary, &scratch);
    for (size_t i = 0; i < NAMED_SERVER_FIGURES; i++) {
        double value = server_figure_value(&named_server_figures[i], &figures);
        if (isnan(value))
            continue;
        server->figures[i].sum += value;
        server->figures[i].runs++;
        server->most_uncovered =
            fmax(server->most_uncovered, 1 - figures.covered_s / summary->measured_s);
    }
    server->watched_runs += figures.wait_count > 0;
    for (size_t i = 0; i < figures.wait_count; i++)
        add_to_tally(&server->waits, figures.waits[i].label, figures.waits[i].share, arena);
    struct diagnosis diagnosis = diagnosis_of(summary, &scratch);
    for (size_t i = 0; i < diagnosis.count; i++)
        add_to_tally(&server->causes, diagnosis.causes[i].name, 1, arena);
    arena_clear(&scratch);
}

static double mean_figure(const struct side_server *server, size_t figure)
{
    size_t runs = server->figures[figure].runs;
    return runs > 0 ? server->figures[figure].sum / (double)runs : NAN;
}

// Returns the lowest percentage of a run's measured interval that the server's statistics cover, or
// NAN if no run has any statistics.
static double least_covered_percent(const struct side_server *server)
{
    for (size_t i = 0; i < NAMED_SERVER_FIGURES; i++)
        if (server->figures[i].runs > 0)
            return 100 * (1 - server->most_uncovered);
    return NAN;
}

static double mean_share(const struct side_server *server, const char *label)
{
    const struct side_tally *wait = find_tally(server->waits, label);
    if (server->watched_runs == 0)
        return NAN;
    return wait ? wait->sum / (double)server->watched_runs : 0;
}

static double relative_change(double a, double b)
{
    return a > 0 ? b / a - 1 : NAN;
}

// Fills `labels` with the wait events that take the largest share on any side, the largest first,
// and returns their number.
static size_t largest_waits(const struct side *sides, size_t side_count,
                            const char *labels[COMPARED_WAITS])
{
    for (size_t count = 0; count < COMPARED_WAITS; count++) {
        double largest = 0;
        labels[count] = "";
        for (size_t side = 0; side < side_count; side++) {
            const struct side_server *server = &sides[side].server;
            for (const struct side_tally *wait = server->waits; wait; wait = wait->next) {
                size_t at = 0;
                while (at < count && strcasecmp(labels[at], wait->label) != 0)
                    at++;
                double share = mean_share(server, wait->label);
                if (at == count && share > largest) {
                    largest = share;
                    labels[count] = wait->label;
                }
            }
        }
        if (largest == 0)
            return count;
    }
    return COMPARED_WAITS;
}

static void add_share_cell(struct table *table, double share)
{
    if (isnan(share))
        table_cell(table, "-");
    else
        table_cell(table, "%.0f%%", 100 * share);
}

// Adds a row for each cause of slowness that was diagnosed in any run, with the number of such runs
// on each side.
static void add_causes(struct table *table, const struct side *sides, size_t count)
{
    struct side_tally *all = NULL;
    for (size_t side = 0; side < count; side++)
        for (const struct side_tally *cause = sides[side].server.causes; cause; cause = cause->next)
            add_to_tally(&all, cause->label, cause->sum, table->arena);
    for (; all; all = all->next) {
        table_cell(table, "Runs with diagnosis %s", all->label);
        for (size_t side = 0; side < count; side++) {
            const struct side_tally *cause = find_tally(sides[side].server.causes, all->label);
            table_cell(table, "%.0f of %zu", cause ? cause->sum : 0, sides[side].run_count);
        }
        table_end_row(table);
    }
}

void servers_add_to_comparison(struct document *document, const struct side *sides, size_t count)
{
    const char *labels[COMPARED_WAITS];
    size_t waits = largest_waits(sides, count, labels), known = waits;
    const char **titles = arena_new(&document->arena, count + 3, sizeof *titles);
    titles[0] = "Server";
    for (size_t side = 0; side < count; side++) {
        titles[1 + side] = arena_format(&document->arena, ">%s", sides[side].label);
        known += sides[side].server.causes != NULL;
        for (size_t i = 0; i < NAMED_SERVER_FIGURES; i++)
            known += named_server_figures[i].compared && mean_figure(&sides[side].server, i) > 0;
    }
    titles[1 + count] = count == SIDES ? ">Change" : NULL;
    if (known == 0)
        return;
    document_section(document, "server", "The server");
    struct table *table = document_table(document, titles);
    for (size_t i = 0; i < NAMED_SERVER_FIGURES; i++) {
        const struct named_server_figure *named = &named_server_figures[i];
        bool has_value = false;
        for (size_t side = 0; side < count; side++)
            has_value |= mean_figure(&sides[side].server, i) > 0;
        if (!named->compared || !has_value)
            continue;
        table_cell(table, "%s", named->title);
        for (size_t side = 0; side < count; side++)
            table_cell(
                table, "%s",
                server_counter_text(named->counter, mean_figure(&sides[side].server, i)).text);
        double change = relative_change(mean_figure(&sides[SIDE_A].server, i),
                                        mean_figure(&sides[SIDE_B].server, i));
        if (count == SIDES)
            table_cell(table, "%s", isnan(change) ? "-" : comparison_change_text(change).text);
    }
    for (size_t i = 0; i < waits; i++) {
        table_cell(table, "Time in %s", labels[i]);
        for (size_t side = 0; side < count; side++)
            add_share_cell(table, mean_share(&sides[side].server, labels[i]));
        table_end_row(table);
    }
    add_causes(table, sides, count);
    document_note(document, "The server's figures are means over the runs, and are not judged. "
                            "Those that are zero or unknown everywhere are left out.");
    for (size_t side = 0; side < count; side++) {
        double percent = least_covered_percent(&sides[side].server);
        if (percent < 100 * SERVER_AMPLE_COVERAGE)
            document_note(
                document,
                "In a run of %s, the server's totals cover only %.0f%% of the measured interval.",
                sides[side].label, floor(percent));
    }
}

json_t *side_server_json(const struct side_server *server)
{
    json_t *root = json_object();
    for (size_t i = 0; i < NAMED_SERVER_FIGURES; i++)
        put_number(root, named_server_figures[i].key, mean_figure(server, i));
    put_number(root, "least_covered_percent", least_covered_percent(server));
    json_t *waits = put_object(root, "waits"), *causes = put_object(root, "diagnoses");
    for (const struct side_tally *wait = server->waits; wait; wait = wait->next)
        put_number(waits, wait->label, mean_share(server, wait->label));
    for (const struct side_tally *cause = server->causes; cause; cause = cause->next)
        put_count(causes, cause->label, (uint64_t)cause->sum);
    return root;
}

json_t *servers_comparison_json(const struct side *sides)
{
    const struct side_server *a = &sides[SIDE_A].server, *b = &sides[SIDE_B].server;
    json_t *root = json_object();
    for (size_t i = 0; i < NAMED_SERVER_FIGURES; i++) {
        json_t *object = put_object(root, named_server_figures[i].key);
        put_number(object, "a", mean_figure(a, i));
        put_number(object, "b", mean_figure(b, i));
        put_number(object, "change_percent",
                   100 * relative_change(mean_figure(a, i), mean_figure(b, i)));
    }
    json_t *covered = put_object(root, "least_covered_percent");
    put_number(covered, "a", least_covered_percent(a));
    put_number(covered, "b", least_covered_percent(b));
    const char *labels[COMPARED_WAITS];
    json_t *waits = put_array(root, "waits");
    for (size_t i = 0, count = largest_waits(sides, SIDES, labels); i < count; i++) {
        json_t *object = append_object(waits);
        put_text(object, "event", labels[i]);
        put_number(object, "a", mean_share(a, labels[i]));
        put_number(object, "b", mean_share(b, labels[i]));
    }
    return root;
}
