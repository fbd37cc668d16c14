// orderstorm capture: turns a server's log into scripts, data files and a settings file.
#include "controller/capture/capture.h"

#include "common/base/interrupt.h"
#include "controller/commands/command.h"
#include "controller/journal/folder.h"

#include <stddef.h>

struct capture_settings {
    const char *out;
    int log_format; // enum log_format
    const char *line_prefix;
    const char *database;
    bool read_only;
};

#define FIELD(field) OPTION_FIELD(struct capture_settings, field)

static const struct option_spec specs[] = {
    {.name = "out",
     FIELD(out),
     .value_name = "DIR",
     .fallback = "workload",
     .help = "the folder to write the workload to; it must be new or empty"},
    {.name = "log-format",
     FIELD(log_format),
     .value_name = "FORMAT",
     .choices = (const char *const[]){"csvlog", "jsonlog", "stderr", NULL},
     .help = "the server's log_destination (default: csvlog for .csv, jsonlog for .json, and "
             "otherwise stderr)"},
    {.name = "log-line-prefix",
     FIELD(line_prefix),
     .value_name = "TEXT",
     .fallback = "%m [%p] %q%u@%d ",
     .help = "the server's log_line_prefix, which is needed to read a stderr log"},
    {.name = "database",
     FIELD(database),
     .value_name = "NAME",
     .help = "keep only the sessions of this database (default: all databases)"},
    {.name = "read-only",
     FIELD(read_only),
     .help = "keep only the transactions that are known not to write"},
    {0},
};

static bool read_logs(struct capture *capture, struct log_reader *reader,
                      const struct invocation *invocation, struct error *error)
{
    const struct capture_settings *settings = invocation->settings;
    for (size_t i = 0; i < invocation->operands.count; i++) {
        const char *path = invocation->operands.items[i];
        enum log_format format = option_was_given(invocation, "log-format")
                                     ? (enum log_format)settings->log_format
                                     : log_format_of(path);
        reader->next_path =
            i + 1 < invocation->operands.count ? invocation->operands.items[i + 1] : NULL;
        if (!log_reader_read(reader, path, format, error))
            return false;
    }
    capture_end_sessions(capture);
    if (capture->statements == 0 && settings->database)
        return error_set(error,
                         "the log has no statements of the database %s; check the name, and that "
                         "log_line_prefix has %%d",
                         settings->database);
    return capture->statements > 0 ||
           error_set(error,
                     "the log has no statements; on the server, set log_min_duration_statement = 0 "
                     "or log_statement = 'all', with lc_messages = 'C'");
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    const struct capture_settings *settings = invocation->settings;
    if (!line_prefix_check(settings->line_prefix, error))
        return STATUS_USAGE;
    struct folder folder = {0};
    struct capture capture = {settings->database, .only_reads = settings->read_only};
    struct log_reader reader = {settings->line_prefix, capture_take_entry, .context = &capture};
    bool is_done = folder_claim(&folder, settings->out, error) &&
                   read_logs(&capture, &reader, invocation, error);
    if (is_done) {
        capture_choose_scripts(&capture);
        if (capture.script_count == 0)
            capture_write_summary(&capture, &reader, NULL, stdout);
        is_done = capture.script_count > 0
                      ? capture_write_workload(&capture, folder.path, error)
                      : error_set(error, "no transaction could be kept; capture a longer log");
    }
    if (is_done)
        capture_write_summary(&capture, &reader, folder.path, stdout);
    capture_fini(&capture);
    folder_release(&folder);
    return is_done ? STATUS_DONE : interrupt_requested() ? STATUS_INTERRUPTED : STATUS_FAILED;
}

const struct command capture_command = {
    .usage =
        {
            .name = "orderstorm capture",
            .operands = "LOG...",
            .min_operands = 1,
            .max_operands = SIZE_MAX,
            .summary = "turn a server's log into a workload",
            .description = "Reads PostgreSQL logs, oldest first, and writes workload.ini with a "
                           "script and a data file for each "
                           "kind of transaction. The logs may be compressed with gzip, and - is "
                           "standard input. It never connects to a database.",
            .examples =
                "orderstorm capture postgresql-*.csv --out shop\n"
                "orderstorm run --config shop/workload.ini --db postgres://bench@staging/shop\n",
            .bindings =
                (const struct option_binding[]){
                    {&(const struct option_group){"Capturing", specs}, 0}, {0}},
        },
    .settings_bytes = sizeof(struct capture_settings),
    .execute = execute,
};
