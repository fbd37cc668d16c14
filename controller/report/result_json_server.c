#include "controller/figures/server_names.h"
#include "controller/journal/result_values.h"
#include "controller/report/result_json.h"

#include <inttypes.h>
#include <math.h>

static void put_waits(json_t *array, const struct server_figures *figures)
{
    for (size_t i = 0; i < figures->wait_count; i++) {
        const struct wait_share *wait = &figures->waits[i];
        json_t *object = append_object(array);
        put_text(object, "type", wait->type);
        put_text(object, "name", wait->name[0] ? wait->name : NULL);
        put_number(object, "sessions", figures->misses_sessions ? NAN : wait->sessions);
        put_number(object, "share", wait->share);
    }
}

static void put_statements(json_t *array, const Pb__Statements *statements)
{
    for (size_t i = 0; i < statements->n_statements; i++) {
        const Pb__StatementCounters *statement = statements->statements[i];
        json_t *object = append_object(array);
        // The id is written as a string, because many JSON readers round 64-bit numbers.
        put_value(object, "query_id", json_sprintf("%" PRId64, statement->query_id));
        put_text(object, "text", statement->text[0] ? statement->text : NULL);
        put_number(object, "execution_ms", statement->execution_ms);
        put_counters(object, &statement->base);
    }
}

void result_json_put_server(json_t *root, const struct summary *summary)
{
    if (summary->header->n_servers == 0) {
        put_value(root, "server", NULL);
        return;
    }
    struct arena arena = {0};
    struct server_figures figures = server_figures_of(summary, &arena);
    json_t *object = put_object(root, "server");
    put_number(object, "covered_s", figures.covered_s);
    for (size_t i = 0; i < NAMED_SERVER_FIGURES; i++) {
        const struct named_server_figure *named = &named_server_figures[i];
        double value = server_figure_value(named, &figures);
        if (named->per_transaction || !(value < 0x1p63))
            put_number(object, named->key, value);
        else
            put_count(object, named->key, (uint64_t)value);
    }
    put_count(object, "snapshots", figures.snapshots);
    if (figures.snapshots > 0)
        put_waits(put_array(object, "waits"), &figures);
    else
        put_value(object, "waits", NULL);
    if (figures.statements)
        put_statements(put_array(object, "statements"), figures.statements);
    else
        put_value(object, "statements", NULL);
    put_number(object, "statements_covered_s", figures.statements_covered_s);
    arena_clear(&arena);
}
