#include "controller/study/rounds.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "controller/figures/summary.h"
#include "controller/run/header.h"
#include "controller/series/series.h"
#include "controller/study/before.h"
#include "controller/study/order.h"
#include "controller/study/server.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct study_runner {
    struct study_progress *progress;
    const struct study_plan *plan;
    struct testbed testbed;
    // For each variant, the tables and indexes that the original database had before the first run.
    // An entry is NULL unless the variant has both --fresh-copy and a "before" command.
    const char **original_tables;
    size_t turn; // the index of the current run, counted over all rounds
    struct arena arena;
};

// Logs the study's variants and the expected time. Returns how many runs are still to be made.
static size_t announce(struct study_progress *progress)
{
    const struct study_plan *plan = progress->plan;
    size_t count = plan->outline.variant_count, left = 0;
    double seconds = 0;
    bool has_commands = false, has_counted_runs = false;
    for (size_t i = 0; i < count * plan->outline.rounds; i++) {
        const struct study_settings *settings = &plan->variants[i % count].settings;
        if (study_run_is_finished(progress, i % count, i / count))
            continue;
        left++;
        has_commands |= settings->before != NULL;
        has_counted_runs |= settings->run.script.transactions > 0;
        if (settings->run.script.transactions == 0)
            seconds += clock_seconds(settings->run.warmup_ns + settings->run.duration_ns);
    }
    log_info("Study in %s: %zu variants, %zu round%s, %zu of %zu runs to make",
             plan->outline.folder, count, plan->outline.rounds, text_plural(plan->outline.rounds),
             left, count * plan->outline.rounds);
    for (size_t i = 0; i < count; i++) {
        const struct study_variant *variant = &plan->outline.variants[i];
        const char *changes = arena_join(&progress->arena, (char *const *)variant->changes.items,
                                         variant->changes.count);
        log_info("  %s: %s", variant->name,
                 variant->changes.count > 0 ? changes : "the common settings");
    }
    const char *of_before = study_warning_of_before(&plan->outline, &progress->arena);
    if (of_before && left > 0)
        log_warning("%s", of_before);
    if (left == 0)
        log_info("All of its runs are already finished. Raise --repeat to add rounds, or begin "
                 "another study with --out DIR.");
    else
        log_info("Expected time: %s, plus connecting%s%s%s",
                 text_duration((int64_t)fmin(ceil(seconds), 1e9) * NS_PER_S).text,
                 has_commands ? ", \"before\" commands" : "",
                 plan->outline.has_fresh_copies ? ", copying" : "",
                 has_counted_runs ? ", the runs with --transactions" : "");
    return left;
}

// Returns the description of the run's database, or NULL for a simulated run. The settings were
// already checked, so database_message cannot fail here.
static const Pb__Database *database_of(struct study_runner *runner, const struct run_settings *run)
{
    return run->simulated_ns > 0
               ? NULL
               : database_message(&run->database, &runner->arena, &(struct error){0});
}

// Describes the copy of the database for a variant's run. All runs use the same name, since each
// copy is dropped before the next is made.
static struct study_copy copy_for(struct study_runner *runner,
                                  const struct study_settings *settings)
{
    const char *token = runner->progress->token;
    return (struct study_copy){database_of(runner, &settings->run),
                               arena_format(&runner->arena, "orderstorm_study_%s", token), token,
                               settings->prepare_sql};
}

static bool note_database(struct study_runner *runner, size_t index, struct error *error)
{
    const struct testbed *testbed = &runner->testbed;
    char **addresses = arena_new(&runner->arena, testbed->server_count + 1, sizeof *addresses);
    for (size_t i = 0; i < testbed->server_count; i++)
        addresses[i] = testbed->servers[i]->address;
    return testbed->server_count == 0 ||
           study_note_database(runner->progress, index,
                               arena_join(&runner->arena, addresses, testbed->server_count), error);
}

// The tables and indexes that the latest survey of the database found, as one text.
static const char *tables_text(struct study_runner *runner)
{
    const char *text = "";
    const Pb__ServerInfo *server = runner->testbed.servers[0];
    for (size_t i = 0; i < server->n_tables; i++)
        text = arena_format(&runner->arena, "%s%s %s\n", text, server->tables[i]->name,
                            server->tables[i]->value);
    return text;
}

// Fails if the "before" command changed the original database's tables or indexes, because the
// later copies of every variant would inherit that change.
static bool check_original(struct study_runner *runner, size_t index, struct error *error)
{
    struct run_settings plain = runner->plan->variants[index].settings.run;
    plain.database.session_setting_count = 0;
    return !runner->original_tables[index] ||
           (testbed_survey(&runner->testbed, &plain, error) &&
            (strcmp(tables_text(runner), runner->original_tables[index]) == 0 ||
             error_set(error, "its \"before\" command changed tables or indexes of the original "
                              "database, from which every variant's copy is made; undo that "
                              "change, and make it with prepare-sql instead")));
}

// Checks that the variant's run can be planned, and that the server has enough free connections. It
// does not open the run's connections, because open sessions would keep the original database from
// being copied.
static bool check_run(struct study_runner *runner, const struct planned_variant *variant,
                      struct error *error)
{
    const struct run_settings *run = &variant->settings.run;
    if (!testbed_survey(&runner->testbed, run, error))
        return false;
    const Pb__Header *header =
        header_plan(&runner->testbed, run, &variant->invocation, &runner->arena, error);
    return header && testbed_check_connections(&runner->testbed, header->connections, error);
}

// Checks one variant against its server before the study's runs begin. With --fresh-copy, it also
// drops any copy of the database that an earlier attempt at the study left behind.
static bool check_server(struct study_runner *runner, size_t index, bool has_runs_left,
                         struct error *error)
{
    const struct planned_variant *variant = &runner->plan->variants[index];
    const struct study_settings *settings = &variant->settings;
    bool is_ready = check_run(runner, variant, error);
    // The variant's --set values may work only after its "before" command has run, so make the
    // other checks without them.
    struct run_settings plain = settings->run;
    plain.database.session_setting_count = 0;
    bool is_reached = is_ready || testbed_survey(&runner->testbed, &plain, &(struct error){0});
    if (is_reached && !note_database(runner, index, error))
        return false;
    if (is_reached && index == 0)
        testbed_warn_of_poolers(&runner->testbed);
    if (is_reached && settings->fresh_copy) {
        runner->original_tables[index] = settings->before ? tables_text(runner) : NULL;
        struct study_copy copy = copy_for(runner, settings);
        struct fleet *fleet = runner->testbed.fleet;
        if ((runner->progress->is_saved && !settings->dry_run &&
             !study_drop_copy(fleet, &copy, error)) ||
            (has_runs_left && !study_check_copy(fleet, &copy, error)))
            return false;
    }
    if (is_ready)
        return true;
    bool may_be_mended = settings->before || (is_reached && settings->prepare_sql.count > 0);
    if ((!may_be_mended && has_runs_left) || interrupt_requested())
        return false;
    log_warning("variant %s: %s%s", variant->name,
                has_runs_left ? "its \"before\" or \"prepare-sql\" must fix the following, which "
                                "is checked again before its run: "
                              : "",
                error->message);
    error->message[0] = '\0';
    return true;
}

static size_t round_of(const struct study_runner *runner)
{
    return runner->turn / runner->plan->outline.variant_count;
}

static size_t variant_of(const struct study_runner *runner)
{
    size_t count = runner->plan->outline.variant_count;
    return study_variant_at(count, round_of(runner), runner->turn % count);
}

static bool ready_database(struct study_runner *runner, struct study_settings *settings,
                           struct error *error)
{
    struct fleet *fleet = runner->testbed.fleet;
    const Pb__Database *database = database_of(runner, &settings->run);
    if (settings->before &&
        (!study_run_before(settings->before, settings->before_timeout_ns, error) ||
         (database && !study_await_server(fleet, database, settings->before_timeout_ns, error))))
        return false;
    if (!settings->fresh_copy)
        return true;
    struct study_copy copy = copy_for(runner, settings);
    if (!check_original(runner, variant_of(runner), error) || !study_drop_copy(fleet, &copy, error))
        return false;
    settings->run.database.database_name = copy.name;
    return study_make_copy(fleet, &copy, error);
}

static bool begin_turn(void *context, struct series_turn *turn, struct error *error)
{
    struct study_runner *runner = context;
    size_t turns = runner->plan->outline.variant_count * runner->plan->outline.rounds;
    while (runner->turn < turns &&
           study_run_is_finished(runner->progress, variant_of(runner), round_of(runner)))
        runner->turn++;
    if (runner->turn == turns)
        return true;
    struct planned_variant *variant = &runner->plan->variants[variant_of(runner)];
    log_info("Run %zu of %zu: %s, round %zu", runner->turn + 1, turns, variant->name,
             round_of(runner) + 1);
    planned_variant_use_seed(variant, runner->progress->first_seed + round_of(runner));
    *turn =
        (struct series_turn){study_run_path(runner->progress, variant_of(runner), round_of(runner)),
                             &variant->settings.run, .invocation = &variant->invocation};
    return ready_database(runner, &variant->settings, error);
}

static enum exit_status note_run(void *context, const struct result *result, const char *flaw,
                                 struct error *error)
{
    struct study_runner *runner = context;
    if (flaw) {
        error_set(error, "%s", flaw);
        return STATUS_FAILED;
    }
    const struct run_settings *run = &runner->plan->variants[variant_of(runner)].settings.run;
    struct verdict verdict = workload_verdict(result_summary(result));
    bool passed = verdict.sound && require_count_missed(&run->rules, &verdict) == 0;
    if (!passed)
        log_warning("this run %s; see %s/report.html",
                    verdict.sound ? "missed a rule" : "is unsound", result_path(result));
    return study_note_run(runner->progress, variant_of(runner), round_of(runner), passed, error)
               ? STATUS_DONE
               : STATUS_FAILED;
}

static enum exit_status drop_copy(struct study_runner *runner, struct study_settings *settings,
                                  enum exit_status status, struct error *error)
{
    settings->run.database.database_name = NULL;
    struct study_copy copy = copy_for(runner, settings);
    struct error fault;
    if (study_drop_copy(runner->testbed.fleet, &copy, &fault))
        return status;
    if (status != STATUS_DONE) {
        log_warning("%s; resuming drops it", fault.message);
        return status;
    }
    *error = fault;
    return STATUS_FAILED;
}

static enum exit_status end_turn(void *context, enum exit_status status, struct error *error)
{
    struct study_runner *runner = context;
    struct planned_variant *variant = &runner->plan->variants[variant_of(runner)];
    if (variant->settings.run.database.database_name)
        status = drop_copy(runner, &variant->settings, status, error);
    if (status == STATUS_DONE)
        return status;
    if (error->message[0])
        error_wrap(error, "variant %s", variant->name);
    struct error fault;
    if (!study_set_runs_aside(runner->progress, &fault))
        log_warning("%s", fault.message);
    return status;
}

static enum exit_status check_and_take_turns(struct study_runner *runner, bool has_runs_left,
                                             struct error *error)
{
    for (size_t i = 0; i < runner->plan->outline.variant_count; i++) {
        if (!check_server(runner, i, has_runs_left, error)) {
            error_wrap(error, "variant %s", runner->plan->variants[i].name);
            return STATUS_FAILED;
        }
    }
    if (runner->plan->common->dry_run)
        return STATUS_DONE;
    if (!study_set_runs_aside(runner->progress, error))
        return STATUS_FAILED;
    return series_make_runs(&(struct series_hooks){runner, begin_turn, note_run, end_turn},
                            &runner->testbed, error);
}

enum exit_status study_run_rounds(struct study_progress *progress, struct error *error)
{
    const struct study_plan *plan = progress->plan;
    bool has_runs_left = announce(progress) > 0;
    const char *password_command = NULL;
    for (size_t i = 0; i < plan->outline.variant_count; i++) {
        if (plan->variants[i].settings.run.simulated_ns == 0)
            password_command = plan->common->run.database.password_command;
    }
    struct study_runner runner = {.progress = progress, .plan = plan};
    runner.original_tables = arena_new(&runner.arena, plan->outline.variant_count, sizeof(char *));
    runner.testbed.fleet =
        fleet_start_with_password(&plan->variants[0].settings.run.fleet, password_command, error);
    enum exit_status status =
        runner.testbed.fleet ? check_and_take_turns(&runner, has_runs_left, error) : STATUS_FAILED;
    testbed_close(&runner.testbed);
    arena_clear(&runner.arena);
    return status;
}
