// orderstorm report: rebuilds a result from its journal, as it was or for another window.
#include "common/base/clock.h"
#include "common/base/log.h"
#include "controller/commands/command.h"
#include "controller/commands/report_repeats.h"
#include "controller/figures/breakdown.h"
#include "controller/journal/folder.h"
#include "controller/journal/journal.h"
#include "controller/report/output.h"
#include "controller/report/result.h"
#include "controller/run/settings_file.h"
#include "controller/verdict/require.h"
#include "controller/workloads/tpcc/delivery_csv.h"
#include "controller/workloads/workloads.h"

struct report_settings {
    int64_t from_ns;
    int64_t to_ns;
    const char *out;
    struct output_settings output;
};

static const struct option_spec specs[] = {
    {.name = "from",
     OPTION_FIELD(struct report_settings, from_ns),
     .help = "report only from this time on, counted from the start of the warm-up (default: the "
             "start of the measured interval)"},
    {.name = "to",
     OPTION_FIELD(struct report_settings, to_ns),
     .help = "report only up to this time, counted like --from (default: the end of the measured "
             "interval)"},
    {.name = "out",
     OPTION_FIELD(struct report_settings, out),
     .value_name = "DIR2",
     .help = "write the files to this new result folder, and leave DIR unchanged"},
    {0},
};

static const struct option_group report_options = {"Window", specs};

static bool choose_window(const struct invocation *invocation, const struct summary *summary,
                          Pb__Window *window, struct error *error)
{
    const struct report_settings *settings = invocation->settings;
    if (settings->from_ns % NS_PER_S || settings->to_ns % NS_PER_S)
        return error_set(error, "--from and --to must be whole seconds, as the journal's are");
    int64_t from_ns = option_was_given(invocation, "from") ? settings->from_ns : summary->from_ns;
    int64_t to_ns = option_was_given(invocation, "to") ? settings->to_ns : summary->to_ns;
    // The window must end by the time the load did. After that no more transactions become due, so
    // including that time would lower the throughput.
    int64_t loaded_s = summary->load_end_ns / NS_PER_S;
    int64_t from_s = from_ns / NS_PER_S + (from_ns % NS_PER_S > 0);
    int64_t to_s = to_ns / NS_PER_S;
    if (from_s >= to_s || to_s > loaded_s)
        return error_set(error,
                         "there is no window from %s to %s: choose --from before --to, both "
                         "between 0 and %s, when the load ended",
                         text_duration(from_s * NS_PER_S).text, text_duration(to_ns).text,
                         text_duration(loaded_s * NS_PER_S).text);
    window->from_s = (uint32_t)from_s;
    window->to_s = (uint32_t)to_s;
    return true;
}

// Appends a journal record to the new result. If `rules` has any --require rules, they replace
// those that the journal's header recorded.
static bool copy_record(const Pb__Record *record, const struct option_list *rules,
                        struct result *copy, struct error *error)
{
    if (record->kind_case != PB__RECORD__KIND_HEADER || rules->count == 0)
        return result_append(copy, record, error);
    struct arena arena = {0};
    Pb__Header header = *record->header;
    require_record(rules, &header, &arena);
    bool taken = result_append(copy, RECORD(HEADER, header, &header), error);
    arena_clear(&arena);
    return taken;
}

static bool copy_journal(const char *folder, Pb__Window *window, const struct option_list *rules,
                         struct result *copy, struct error *error)
{
    struct journal_reader *reader = journal_open(folder, error);
    if (!reader)
        return false;
    journal_set_window(reader, window);
    bool taken = true;
    for (const Pb__Record *record; taken && (record = journal_next(reader));)
        taken = copy_record(record, rules, copy, error);
    Pb__Damage damage = PB__DAMAGE__INIT;
    damage.cause = (char *)journal_damage(reader);
    if (taken && damage.cause)
        taken = result_append(copy, RECORD(DAMAGE, damage, &damage), error);
    journal_reader_free(reader);
    return taken;
}

static enum exit_status report_to_folder(const struct report_settings *settings, const char *folder,
                                         Pb__Window *window, struct error *error)
{
    struct result *copy = result_create(settings->out, error);
    enum exit_status status = STATUS_FAILED;
    if (copy && copy_journal(folder, window, &settings->output.require, copy, error) &&
        result_finish(copy, error) &&
        settings_file_write(result_summary(copy)->header, result_path(copy), error) &&
        settings_file_copy_sql(result_summary(copy)->header, folder, result_path(copy), error) &&
        folder_copy_file(folder, result_path(copy), DELIVERY_FILE, error))
        status = output_print(&settings->output, result_summary(copy), result_path(copy));
    result_free(copy);
    return status;
}

static enum exit_status print_window(const struct report_settings *settings, const char *folder,
                                     Pb__Window *window, struct error *error)
{
    struct summary *summary = summary_load_window(folder, window, error);
    enum exit_status status =
        summary ? output_print(&settings->output, summary, NULL) : STATUS_FAILED;
    summary_free(summary);
    return status;
}

static bool check_rules(const struct report_settings *settings, const struct summary *summary,
                        struct error *error)
{
    struct require_scope scope = {.workload = workload_rules_of(summary),
                                  .catalog = summary->catalog,
                                  .is_simulated = summary->workload->simulated,
                                  .has_replicas = summary->replicas != NULL,
                                  .events = summary->header->events,
                                  .event_count = summary->header->n_events};
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        scope.lacks_part[part] = !breakdown_has_part(summary, part);
    return require_check(&settings->output.require, scope, error);
}

static enum exit_status report(const struct invocation *invocation, const char *folder,
                               const struct summary *summary, struct error *error)
{
    const struct report_settings *settings = invocation->settings;
    if (!check_rules(settings, summary, error))
        return STATUS_USAGE;
    if (summary->damage)
        log_warning("%s; reporting on what comes before it", summary->damage);
    if (option_was_given(invocation, "from") || option_was_given(invocation, "to")) {
        Pb__Window window = PB__WINDOW__INIT;
        if (!choose_window(invocation, summary, &window, error))
            return STATUS_USAGE;
        return settings->out ? report_to_folder(settings, folder, &window, error)
                             : print_window(settings, folder, &window, error);
    }
    if (settings->out)
        return report_to_folder(settings, folder, NULL, error);

    bool written = result_write_files(summary, folder, error);
    enum exit_status status = output_print(&settings->output, summary, folder);
    return written ? status : STATUS_FAILED;
}

// Reports on a folder of repeats. If the folder holds no repeats either, the error says why it
// could not be read as a single run.
static enum exit_status sum_up(const struct invocation *invocation, const char *folder,
                               struct error *error)
{
    const struct report_settings *settings = invocation->settings;
    struct side side = {0};
    *error = (struct error){0};
    enum exit_status status = STATUS_USAGE;
    if (!side_load(&side, folder, error)) {
        status = STATUS_FAILED;
    } else if (side.folders[0] == folder) {
        // The folder holds a single run after all, which began after the first attempt to read it.
        status = report(invocation, folder, side.first, error);
    } else if (settings->out || option_was_given(invocation, "from") ||
               option_was_given(invocation, "to")) {
        error_set(error, "--from, --to and --out are for one run, such as %s", side.folders[0]);
    } else if (check_rules(settings, side.first, error)) {
        // A successful side_load may have left a message about an unfinished last run.
        *error = (struct error){0};
        status = report_repeats(&side, &settings->output, error);
    }
    side_fini(&side);
    return status;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    struct output_settings *output = &((struct report_settings *)invocation->settings)->output;
    struct junit junit = {0};
    output->junit = output->format == FORMAT_JUNIT ? &junit : NULL;
    const char *folder = invocation->operands.items[0];
    struct summary *summary = summary_load(folder, error);
    enum exit_status status =
        summary ? report(invocation, folder, summary, error) : sum_up(invocation, folder, error);
    summary_free(summary);
    if (output->junit)
        status = output_print_cases(&junit, status, error);
    output->junit = NULL;
    return status;
}

const struct command report_command = {
    .usage =
        {
            .name = "orderstorm report",
            .operands = "DIR",
            .min_operands = 1,
            .max_operands = 1,
            .summary = "rebuild a result's files and summary from its journal",
            .description =
                "Reads the journal in the result folder DIR, prints the summary and rewrites "
                "result.json, report.html, intervals.csv and latency.hlog. A truncated or damaged "
                "journal is read up to its last complete record, and the result is marked "
                "incomplete.\n\n"
                "With --from or --to, it reports on that window alone. Latencies cover every "
                "transaction that was open during the window, and outcomes count those that ended "
                "in it. "
                "DIR is then left unchanged, and files are written only with --out.\n\n"
                "If DIR holds the runs of `run --repeat N`, it summarizes them and writes no "
                "files.\n\n"
                "Without --require, it shows the --require rules of the original run, but those do "
                "not affect the exit status.",
            .examples = "orderstorm report results/monday\n"
                        "orderstorm report results/monday --format markdown\n"
                        "orderstorm report results/monday --require 'new_order.p99<50ms'\n"
                        "orderstorm report results/monday --from 10m --to 30m --out results/peak\n",
            .bindings =
                (const struct option_binding[]){
                    {&report_options, 0},
                    OUTPUT_OPTION_BINDINGS(offsetof(struct report_settings, output)),
                    {&verbose_options, offsetof(struct report_settings, output)},
                    {0},
                },
        },
    .settings_bytes = sizeof(struct report_settings),
    .execute = execute,
};
