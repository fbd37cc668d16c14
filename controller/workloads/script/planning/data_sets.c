#include "controller/workloads/script/planning/data_sets.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "common/script/script.h"
#include "controller/workloads/script/planning/data_file.h"

#include <mbedtls/md.h>
#include <stdlib.h>
#include <sys/param.h>

#define PROGRESS_PERIOD_NS (2 * NS_PER_S)
#define QUERY_TIMEOUT_NS (3600 * NS_PER_S)
// Sending a data set fails if no agent acknowledges a part for this long. An agent whose link is
// down is declared lost sooner, unless --agent-timeout is longer.
#define SILENCE_LIMIT_NS (600 * NS_PER_S)

enum {
    PARTS_IN_FLIGHT = 3 // how many parts of a data set an agent may have unacknowledged
};

static const struct option_spec specs[] = {
    {.name = "data",
     OPTION_FIELD(struct data_options, files),
     .value_name = "NAME=FILE",
     .adds_up = true,
     .is_beside_file = true,
     .is_incidental = true, // Runs are compared by the data's digest, and not by its path.
     .help = "the rows for \\pick NAME in a script, from a CSV or .tsv file with a header row"},
    {.name = "data-query",
     OPTION_FIELD(struct data_options, queries),
     .value_name = "NAME=SQL",
     .adds_up = true,
     .is_code = true,
     .help = "like --data, with the rows of this query, which runs once in a read-only transaction "
             "before the run"},
    {0},
};

const struct option_group data_options = {"Scripts", specs};

struct loaded_data {
    char *source; // a path, or a query with its database
    struct data_table table;
    char **columns;
    char sha256[65];
    bool is_at_agent[MAX_AGENTS];
    struct loaded_data *earlier;
};

static struct loaded_data *latest_loaded;

static bool name_set(const char *given, bool is_query, Pb__ScriptSettings *message,
                     struct arena *arena, struct error *error)
{
    Pb__DataSet *set = message_new(arena, &pb__data_set__descriptor);
    char *source = arena_text(arena, given);
    set->name = text_trim(strsep(&source, "="));
    set->is_query = is_query;
    if (!source || !*(set->source = text_trim(source)) || !script_is_variable_name(set->name))
        return error_set(
            error, "--data%s: begin with a name of letters, digits and _, as in people=%s",
            is_query ? "-query" : "", is_query ? "SELECT email FROM users" : "people.csv");
    size_t index = 0;
    while (index < message->n_data && strcmp(message->data[index]->name, set->name) != 0)
        index++;
    if (index < message->n_data && message->data[index]->is_query != is_query)
        return error_set(error, "--data and --data-query both give %s; rename one", set->name);
    message->data[index] = set;
    message->n_data += index == message->n_data;
    return message->n_data <= MAX_DATA_SETS ||
           error_set(error, "more than %d data sets are given; join some", MAX_DATA_SETS);
}

bool data_sets_name(const struct data_options *options, Pb__ScriptSettings *message,
                    struct arena *arena, struct error *error)
{
    size_t files = options->files.count;
    message->data = arena_new(arena, files + options->queries.count + 1, sizeof(Pb__DataSet *));
    for (size_t i = 0; i < files + options->queries.count; i++)
        if (!name_set(i < files ? options->files.items[i] : options->queries.items[i - files],
                      i >= files, message, arena, error))
            return false;
    return true;
}

// Returns the data already loaded from that source, or a new entry with an empty table. It takes
// ownership of `source`.
static struct loaded_data *find_or_add(char *source)
{
    for (struct loaded_data *loaded = latest_loaded; loaded; loaded = loaded->earlier) {
        if (loaded->columns && strcmp(loaded->source, source) == 0) {
            free(source);
            return loaded;
        }
    }
    struct loaded_data *loaded = memory_new(1, sizeof *loaded);
    loaded->source = source;
    loaded->earlier = latest_loaded;
    return latest_loaded = loaded;
}

static void finish_loading(struct loaded_data *loaded)
{
    const struct data_table *table = &loaded->table;
    loaded->columns = memory_new(table->columns, sizeof *loaded->columns);
    for (size_t column = 0, at = 0; column < table->columns; column++)
        at += strlen(loaded->columns[column] = table->names.bytes + at) + 1;
    unsigned char digest[32];
    mbedtls_md_context_t hash;
    mbedtls_md_init(&hash);
    if (mbedtls_md_setup(&hash, mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), 0) != 0)
        abort(); // It can fail only for lack of memory.
    mbedtls_md_starts(&hash);
    mbedtls_md_update(&hash, (unsigned char *)table->names.bytes, table->names.length + 1);
    mbedtls_md_update(&hash, (unsigned char *)table->values.bytes, table->values.length);
    mbedtls_md_finish(&hash, digest);
    mbedtls_md_free(&hash);
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(loaded->sha256 + 2 * i, 3, "%02x", digest[i]);
}

static void describe(Pb__DataSet *set, struct loaded_data *loaded)
{
    if (!loaded->columns)
        finish_loading(loaded);
    set->n_columns = loaded->table.columns;
    set->columns = loaded->columns;
    set->rows = loaded->table.rows;
    set->sha256 = loaded->sha256;
}

bool data_sets_read_files(Pb__ScriptSettings *message, struct error *error)
{
    for (size_t i = 0; i < message->n_data; i++) {
        Pb__DataSet *set = message->data[i];
        if (set->is_query)
            continue;
        char *absolute = realpath(set->source, NULL);
        struct loaded_data *loaded =
            find_or_add(absolute ? absolute : text_format("%s", set->source));
        if (!loaded->columns && !data_file_read(set->source, &loaded->table, error))
            return false;
        describe(set, loaded);
        set->source = loaded->source;
    }
    return true;
}

bool data_sets_await_query(const Pb__ScriptSettings *message)
{
    for (size_t i = 0; i < message->n_data; i++)
        if (message->data[i]->n_columns == 0)
            return true;
    return false;
}

// Waits for the fleet's next event, whose report is NULL if the deadline passed. Returns false if
// an agent was lost or the user interrupted.
static bool next_report(struct fleet *fleet, int64_t deadline_ns, struct fleet_event *event,
                        struct error *error)
{
    *event = fleet_next(fleet, deadline_ns);
    if (event->kind == FLEET_AGENT_LOST)
        return error_set(error, "lost agent %s: %s", fleet_agent(fleet, event->agent)->name,
                         event->cause);
    return event->kind != FLEET_INTERRUPTED || error_set(error, "interrupted");
}

// The agent sends the columns' names as the first row. This moves them out of the values.
static bool take_header(struct data_table *table, uint32_t columns, struct error *error)
{
    struct data_rows rows = {table->values.bytes, table->values.length, .columns = columns};
    bool has_rows = data_rows_index(&rows) && rows.count > 1;
    free(rows.offsets);
    if (!has_rows || rows.count - 1 > MAX_DATA_ROWS)
        return error_set(error, "it gives %s",
                         has_rows ? "too many rows; add a LIMIT" : "no rows; check its conditions");
    const char *at = rows.bytes;
    for (size_t length; table->columns < columns;) {
        const char *name = data_rows_next_value(&at, &length);
        if (!data_table_add_column(table, name ? name : "", error))
            return error_wrap(error, "name each column with AS");
    }
    table->values.length -= (size_t)(at - rows.bytes);
    memmove(table->values.bytes, at, table->values.length);
    table->rows = rows.count - 1;
    return true;
}

static bool fetch(const Pb__DataSet *set, struct fleet *fleet, Pb__Database database,
                  struct data_table *table, struct error *error)
{
    Pb__FetchRows query = PB__FETCH_ROWS__INIT;
    query.sql = set->source;
    database.is_for_scripts = true;
    Pb__Task *task = TASK(FETCH_ROWS, fetch_rows, &query);
    task->database = &database;
    task->timeout_ns = QUERY_TIMEOUT_NS;
    task->closes_connection = true;
    uint64_t id = fleet_send_task(fleet, fleet_first_agent(fleet), task);
    int64_t began_ns = clock_now_ns(), progress_ns = began_ns + PROGRESS_PERIOD_NS;
    uint32_t columns = 0;
    for (struct fleet_event event; next_report(fleet, progress_ns, &event, error);) {
        const Pb__Report *report = event.report;
        if (report && report->kind_case == PB__REPORT__KIND_TASK_RESULT &&
            report->task_result->id == id)
            return report->task_result->error[0]
                       ? error_set(error, "%s", report->task_result->error)
                       : take_header(table, columns, error);
        if (report && report->kind_case == PB__REPORT__KIND_DATA_PART &&
            report->data_part->bytes.len > 0) {
            text_add_bytes(&table->values, report->data_part->bytes.data,
                           report->data_part->bytes.len);
            columns = report->data_part->columns;
        }
        if (clock_now_ns() < progress_ns)
            continue;
        if (progress_ns > began_ns + QUERY_TIMEOUT_NS + SILENCE_LIMIT_NS ||
            table->values.length > 2 * MAX_DATA_BYTES)
            return error_set(error, "the agent did not end it within %s",
                             text_duration(QUERY_TIMEOUT_NS).text);
        log_info("Fetching the rows of %s: %s so far", set->name,
                 text_bytes(table->values.length).text);
        progress_ns += PROGRESS_PERIOD_NS;
    }
    return false;
}

bool data_sets_run_queries(Pb__ScriptSettings *message, struct fleet *fleet,
                           const Pb__Database *database, struct error *error)
{
    for (size_t i = 0; i < message->n_data; i++) {
        Pb__DataSet *set = message->data[i];
        if (set->n_columns > 0)
            continue;
        struct loaded_data *loaded =
            find_or_add(text_format("%s\n%s", set->source, database->endpoints[0]));
        if (!loaded->columns && !fetch(set, fleet, *database, &loaded->table, error))
            return error_wrap(error, "--data-query %s", set->name);
        describe(set, loaded);
    }
    return true;
}

// Sends an agent the piece of the data set that begins at this byte offset. It does nothing if the
// offset is past the end.
static void send_part(const struct loaded_data *loaded, struct fleet *fleet, size_t agent,
                      uint64_t offset)
{
    const struct text *values = &loaded->table.values;
    if (offset >= values->length)
        return;
    Pb__DataPart part = PB__DATA_PART__INIT;
    part.sha256 = (char *)loaded->sha256;
    part.total_bytes = values->length;
    part.columns = loaded->table.columns;
    part.offset = offset;
    part.bytes = (ProtobufCBinaryData){MIN(values->length - offset, DATA_PART_BYTES),
                                       (uint8_t *)values->bytes + offset};
    fleet_send(fleet, agent, COMMAND(DATA_PART, data_part, &part));
}

// A further part is sent only when an agent acknowledges one, so the send queues do not grow with
// the data.
static bool send_set(struct loaded_data *loaded, const char *name, const Pb__Header *header,
                     struct fleet *fleet, struct error *error)
{
    uint64_t length = loaded->table.values.length, arrived = 0, agents = 0, done = 0;
    for (size_t agent = 0; agent < header->n_agents; agent++) {
        if (loaded->is_at_agent[agent] || share_units(header->agents[agent]->share) == 0)
            continue;
        agents++;
        for (uint64_t part = 0; part < PARTS_IN_FLIGHT; part++)
            send_part(loaded, fleet, agent, part * DATA_PART_BYTES);
    }
    int64_t heard_ns = clock_now_ns(), progress_ns = heard_ns + PROGRESS_PERIOD_NS;
    for (struct fleet_event event; done < agents;) {
        if (!next_report(fleet, progress_ns, &event, error))
            return false;
        if (event.report && event.report->kind_case == PB__REPORT__KIND_DATA_PART) {
            uint64_t offset = event.report->data_part->offset;
            send_part(loaded, fleet, event.agent,
                      offset + (PARTS_IN_FLIGHT - 1) * (uint64_t)DATA_PART_BYTES);
            done += loaded->is_at_agent[event.agent] = offset == length;
            arrived += DATA_PART_BYTES;
            heard_ns = clock_now_ns();
        }
        if (clock_now_ns() < progress_ns)
            continue;
        if (progress_ns > heard_ns + SILENCE_LIMIT_NS)
            return error_set(error, "the agents took no more of %s for %s; check their links", name,
                             text_duration(SILENCE_LIMIT_NS).text);
        log_info("Sending %s to the agents: %s of %s", name,
                 text_bytes(MIN(arrived, length * agents)).text, text_bytes(length * agents).text);
        progress_ns += PROGRESS_PERIOD_NS;
    }
    return true;
}

bool data_sets_send(const Pb__Header *header, struct fleet *fleet, struct error *error)
{
    const Pb__ScriptSettings *message = header->workload->script;
    for (size_t i = 0; i < message->n_data; i++) {
        struct loaded_data *loaded = latest_loaded;
        while (strcmp(loaded->sha256, message->data[i]->sha256) != 0)
            loaded = loaded->earlier;
        if (!send_set(loaded, message->data[i]->name, header, fleet, error))
            return false;
    }
    return true;
}
