#include "controller/workloads/script/planning/planner.h"

#include "common/base/log.h"
#include "common/base/message.h"
#include "common/script/passwords.h"
#include "common/script/script.h"
#include "controller/workloads/script/planning/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SCRIPTS_FOLDER "scripts"

enum {
    CLIENTS_PER_AGENT = 8
};

static Pb__TaskResult *visit_tables(struct fleet *fleet, const Pb__Database *database,
                                    uint32_t endpoint, Pb__VisitPgbenchTables visit,
                                    struct error *error)
{
    Pb__Task *task = TASK(VISIT_PGBENCH_TABLES, visit_pgbench_tables, &visit);
    task->endpoint = endpoint;
    return fleet_call(fleet, database, task, PB__TASK_RESULT__KIND_PGBENCH_TABLES, error);
}

static bool survey(const void *own_settings, struct fleet *fleet, Pb__Database *database,
                   struct workload_survey *found, struct error *error)
{
    (void)found;
    const struct script_settings *settings = own_settings;
    if (!pgbench_log_check_folder(&settings->log, error))
        return false;
    if (data_sets_await_query(settings->message) &&
        !(data_sets_run_queries(settings->message, fleet, database, error) &&
          script_settings_review(settings, error)))
        return false;
    if (settings->builtins.count == 0)
        return true;
    // The greatest scale is used, so that an endpoint with smaller tables fails the rule "rows".
    int64_t scale = 0;
    for (uint32_t i = 0; i < database->n_endpoints; i++) {
        Pb__TaskResult *result = visit_tables(
            fleet, database, i, (Pb__VisitPgbenchTables)PB__VISIT_PGBENCH_TABLES__INIT, error);
        if (!result)
            return false;
        int64_t branches = result->pgbench_tables->branches;
        const char *method = result->pgbench_tables->partition_method;
        settings->message->partition_method = !*method         ? ""
                                              : *method == 'r' ? "range"
                                              : *method == 'h' ? "hash"
                                                               : "list";
        settings->message->partitions = result->pgbench_tables->partitions;
        message_free(result);
        if (i > 0 && branches != scale)
            log_warning("--db number %u has the scale %" PRId64 ", and an earlier one %" PRId64
                        "; make their tables with the same orderstorm pgbench -i -s",
                        i + 1, branches, scale);
        scale = branches > scale ? branches : scale;
    }
    settings->message->scale = scale;
    if (settings->scale > 0 && (int64_t)settings->scale != scale)
        log_warning("the scale is %" PRId64 ", not %" PRIu64
                    ": with a built-in script it is the number of rows in pgbench_branches",
                    scale, settings->scale);
    return true;
}

static struct connection_demand plan(const void *own_settings, Pb__Header *header,
                                     struct arena *arena)
{
    (void)arena;
    const struct script_settings *settings = own_settings;
    Pb__Workload *workload = header->workload;
    workload->catalog = settings->catalog;
    workload->n_deck = settings->catalog->n_types;
    workload->deck = settings->weights;
    workload->script = settings->message;
    workload->counts_crossing = true;
    header->allow_conflicts = settings->allow_conflicts;
    for (header->warnings = settings->warnings; header->warnings[header->n_warnings];)
        header->n_warnings++;
    workload->transactions_per_unit = settings->transactions;
    return (struct connection_demand){.clients_per_agent = CLIENTS_PER_AGENT};
}

// The path of a script's copy within the result folder. It is named after the script's key, so a
// run from settings.ini gets the same key.
static char *copy_path(const Pb__Workload *workload, size_t type, struct arena *arena)
{
    return arena_format(arena, SCRIPTS_FOLDER "/%s.sql", workload->catalog->types[type]->key);
}

static void list_settings(const Pb__Workload *workload, option_visitor *visit, void *context)
{
    const Pb__ScriptSettings *settings = workload->script;
    struct arena arena = {0};
    bool has_builtin = false;
    for (size_t i = 0; i < settings->n_scripts; i++) {
        const Pb__Script *script = settings->scripts[i];
        const char *name = script->is_builtin ? script->origin : copy_path(workload, i, &arena);
        visit(context, script->is_builtin ? "builtin" : "script",
              arena_format(&arena, "%s@%" PRIu32, name, workload->deck[i]));
        has_builtin |= script->is_builtin;
    }
    for (size_t i = 0; i < settings->n_defines; i++)
        visit(
            context, "define",
            arena_format(&arena, "%s=%s", settings->defines[i]->name, settings->defines[i]->value));
    for (size_t i = 0; i < settings->n_data; i++)
        visit(context, settings->data[i]->is_query ? "data-query" : "data",
              arena_format(&arena, "%s=%s", settings->data[i]->name, settings->data[i]->source));
    if (has_builtin)
        visit(context, "scale", arena_format(&arena, "%" PRId64, settings->scale));
    visit(context, "protocol", script_protocol_names[settings->protocol]);
    visit(context, "max-tries", arena_format(&arena, "%" PRIu32, settings->max_tries));
    arena_clear(&arena);
}

static bool install(const void *own_settings, struct fleet *fleet, const Pb__Database *database,
                    Pb__Workload *workload, bool rehearsal, struct error *error)
{
    (void)workload;
    const struct script_settings *settings = own_settings;
    Pb__VisitPgbenchTables vacuum = PB__VISIT_PGBENCH_TABLES__INIT;
    vacuum.vacuums = true;
    vacuum.empties_history = settings->empties_history;
    vacuum.vacuums_accounts = settings->vacuums_accounts;
    for (uint32_t i = 0; settings->vacuum && !rehearsal && i < database->n_endpoints; i++) {
        Pb__TaskResult *result = visit_tables(fleet, database, i, vacuum, error);
        if (!result)
            return false;
        if (result->pgbench_tables->vacuum_error[0])
            log_warning("going on without the vacuum: %s", result->pgbench_tables->vacuum_error);
        message_free(result);
    }
    return true;
}

static bool keep_scripts(const char *folder, const Pb__Header *header, struct error *error)
{
    const Pb__Workload *workload = header->workload;
    struct arena arena = {0};
    const char *path = arena_format(&arena, "%s/" SCRIPTS_FOLDER, folder);
    bool written = mkdir(path, 0777) == 0;
    for (size_t i = 0; written && i < workload->script->n_scripts; i++) {
        ProtobufCBinaryData bytes = workload->script->scripts[i]->text;
        const char *text = arena_format(&arena, "%.*s", (int)bytes.len, bytes.data);
        char *hidden = script_hide_passwords(text);
        path = arena_format(&arena, "%s/%s", folder, copy_path(workload, i, &arena));
        FILE *file = fopen(path, "wxe");
        written = file &&
                  fprintf(file, "%s%s", strcmp(hidden, text) != 0 ? HIDDEN_PASSWORDS_NOTE "\n" : "",
                          hidden) >= 0;
        written = file && fclose(file) == 0 && written;
        free(hidden);
    }
    if (!written)
        error_set(error, "cannot write %s: %s; make room, or choose another --out", path,
                  strerror(errno));
    arena_clear(&arena);
    return written;
}

static bool open_log(const void *own_settings, void **log, const char *folder,
                     const Pb__Header *header, struct error *error)
{
    const struct script_settings *settings = own_settings;
    if (folder && !keep_scripts(folder, header, error))
        return false;
    return (!settings->log.is_on && !settings->logs_errors) ||
           (*log = pgbench_log_open(&settings->log, header, error));
}

static bool add_to_log(void *log, const Pb__Report *report, struct error *error)
{
    return report->kind_case != PB__REPORT__KIND_TRANSACTION_LOG ||
           pgbench_log_append(log, report->transaction_log, error);
}

static bool close_log(void *log, struct error *error)
{
    return pgbench_log_close(log, error);
}

const struct workload_planner script_planner = {
    .survey = survey,
    .plan = plan,
    .list_settings = list_settings,
    .install = install,
    .send_inputs = data_sets_send,
    .open_log = open_log,
    .add_to_log = add_to_log,
    .close_log = close_log,
};
