#include "controller/study/rounds.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "controller/figures/summary.h"
#include "controller/run/header.h"
#include "controller/run/run.h"
#include "controller/study/before.h"
#include "controller/study/order.h"
#include "controller/study/server.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdlib.h>

struct study_runner {
    struct study_progress *progress;
    const struct study_plan *plan;
    struct testbed testbed;
    struct arena arena;
};

// Returns how many runs are left.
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
        log_info("Its runs were all made earlier. Raise --repeat to add rounds, or begin another "
                 "study with --out DIR.");
    else
        log_info("Expected time: %s, plus connecting%s%s%s",
                 text_duration((int64_t)fmin(ceil(seconds), 1e9) * NS_PER_S).text,
                 has_commands ? ", \"before\" commands" : "",
                 plan->outline.has_fresh_copies ? ", copying" : "",
                 has_counted_runs ? ", the runs with --transactions" : "");
    return left;
}

// NULL when simulated. The settings' messages were checked, so this cannot fail otherwise.
static const Pb__Database *database_of(struct study_runner *runner, const struct run_settings *run)
{
    return run->simulated_ns > 0
               ? NULL
               : database_message(&run->database, &runner->arena, &(struct error){0});
}

// One name serves all runs, since each copy is dropped before the next is made.
static struct study_copy copy_for(struct study_runner *runner, const struct run_settings *run)
{
    const char *token = runner->progress->token;
    return (struct study_copy){database_of(runner, run),
                               arena_format(&runner->arena, "orderstorm_study_%s", token), token};
}

// It only reads.
static bool survey(struct study_runner *runner, const struct run_settings *run, struct error *error)
{
    return (run->assignments.count == 0 ||
            study_verify_settings(runner->testbed.fleet, database_of(runner, run), error)) &&
           testbed_survey(&runner->testbed, run, error);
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

// Whether the run can be planned. Unlike a preflight, it leaves no session on the original.
static bool check_run(struct study_runner *runner, const struct planned_variant *variant,
                      struct error *error)
{
    const struct run_settings *run = &variant->settings.run;
    if (!survey(runner, run, error))
        return false;
    const Pb__Header *header =
        header_plan(&runner->testbed, run, &variant->invocation, &runner->arena, error);
    return header && testbed_check_connections(&runner->testbed, header->connections, error);
}

// Also drops a copy that an earlier attempt left.
static bool check_server(struct study_runner *runner, size_t index, bool has_runs_left,
                         struct error *error)
{
    const struct planned_variant *variant = &runner->plan->variants[index];
    const struct study_settings *settings = &variant->settings;
    bool is_ready = check_run(runner, variant, error);
    // The variant's settings may need its command, but the other checks do not.
    struct run_settings plain = settings->run;
    plain.database.session_setting_count = 0;
    bool is_reached = is_ready || testbed_survey(&runner->testbed, &plain, &(struct error){0});
    if (is_reached && !note_database(runner, index, error))
        return false;
    if (is_reached && index == 0)
        testbed_warn_of_poolers(&runner->testbed);
    if (is_reached && settings->fresh_copy) {
        struct study_copy copy = copy_for(runner, &plain);
        struct fleet *fleet = runner->testbed.fleet;
        if ((runner->progress->is_saved && !settings->dry_run &&
             !study_drop_copy(fleet, &copy, error)) ||
            (has_runs_left && !study_check_copy(fleet, &copy, error)))
            return false;
    }
    if (is_ready)
        return true;
    if ((!settings->before && has_runs_left) || interrupt_requested())
        return false;
    log_warning("variant %s: %s%s", variant->name,
                has_runs_left
                    ? "this must be mended by its \"before\" command, and is checked again then: "
                    : "",
                error->message);
    error->message[0] = '\0';
    return true;
}

static enum exit_status measure(struct study_runner *runner, size_t index, size_t round,
                                struct error *error)
{
    struct planned_variant *variant = &runner->plan->variants[index];
    const struct run_settings *run = &variant->settings.run;
    if (!survey(runner, run, error))
        return STATUS_FAILED;
    struct result *result = result_create(study_run_path(runner->progress, index, round), error);
    if (!result)
        return STATUS_FAILED;
    planned_variant_use_seed(variant, runner->progress->first_seed + round);
    struct run_request request = {run, &variant->invocation, result, {0}};
    enum exit_status status = run_execute(&runner->testbed, &request, error).status;
    const struct summary *summary = result_summary(result);
    bool has_ended = status == STATUS_DONE || status == STATUS_INTERRUPTED;
    bool lost_agent = false;
    for (size_t agent = 0; agent < fleet_size(runner->testbed.fleet); agent++)
        lost_agent |= fleet_agent(runner->testbed.fleet, agent)->lost;
    if (has_ended && summary->complete && !lost_agent) {
        struct verdict verdict = workload_verdict(summary);
        bool passed = verdict.sound && require_count_missed(&run->rules, &verdict) == 0;
        if (!passed)
            log_warning("this run %s; see %s/report.txt",
                        verdict.sound ? "missed a rule" : "is unsound", result_path(result));
        if (!study_note_run(runner->progress, index, round, passed, error))
            status = STATUS_FAILED;
    } else if (status == STATUS_DONE) {
        error_set(error, "%s; its report says why",
                  lost_agent ? "an agent was lost" : "the run was cut short");
        status = STATUS_FAILED;
    }
    result_free(result);
    return status;
}

static enum exit_status measure_on_copy(struct study_runner *runner, size_t index, size_t round,
                                        struct error *error)
{
    struct run_settings *run = &runner->plan->variants[index].settings.run;
    struct fleet *fleet = runner->testbed.fleet;
    struct study_copy copy = copy_for(runner, run);
    enum exit_status status = STATUS_FAILED;
    if (!study_drop_copy(fleet, &copy, error))
        return status;
    if (study_make_copy(fleet, &copy, error)) {
        run->database.database_name = copy.name;
        status = measure(runner, index, round, error);
        run->database.database_name = NULL;
    }
    struct error fault;
    if (study_drop_copy(fleet, &copy, &fault))
        return status;
    if (status != STATUS_DONE) {
        log_warning("%s; resuming drops it", fault.message);
        return status;
    }
    *error = fault;
    return STATUS_FAILED;
}

static enum exit_status take_turn(struct study_runner *runner, size_t index, size_t round,
                                  struct error *error)
{
    const struct study_settings *settings = &runner->plan->variants[index].settings;
    if (settings->before) {
        const Pb__Database *database = database_of(runner, &settings->run);
        if (!study_run_before(settings->before, settings->before_timeout_ns, error) ||
            (database && !study_await_server(runner->testbed.fleet, database,
                                             settings->before_timeout_ns, error)))
            return STATUS_FAILED;
    }
    return settings->fresh_copy ? measure_on_copy(runner, index, round, error)
                                : measure(runner, index, round, error);
}

static enum exit_status take_turns(struct study_runner *runner, struct error *error)
{
    const struct study_outline *outline = &runner->plan->outline;
    size_t count = outline->variant_count;
    for (size_t turn = 0; turn < count * outline->rounds; turn++) {
        size_t round = turn / count, index = study_variant_at(count, round, turn % count);
        if (study_run_is_finished(runner->progress, index, round))
            continue;
        if (interrupt_requested())
            return STATUS_INTERRUPTED;
        const char *name = outline->variants[index].name;
        log_info("Run %zu of %zu: %s, round %zu", turn + 1, count * outline->rounds, name,
                 round + 1);
        enum exit_status status = take_turn(runner, index, round, error);
        if (status == STATUS_DONE)
            continue;
        if (error->message[0])
            error_wrap(error, "variant %s", name);
        struct error fault;
        if (!study_set_aside_unfinished(runner->progress, &fault))
            log_warning("%s", fault.message);
        return status;
    }
    return STATUS_DONE;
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
    if (!study_progress_save(runner->progress, error) ||
        !study_set_aside_unfinished(runner->progress, error))
        return STATUS_FAILED;
    return take_turns(runner, error);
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
    runner.testbed.fleet =
        fleet_start_with_password(&plan->variants[0].settings.run.fleet, password_command, error);
    enum exit_status status =
        runner.testbed.fleet ? check_and_take_turns(&runner, has_runs_left, error) : STATUS_FAILED;
    testbed_close(&runner.testbed);
    arena_clear(&runner.arena);
    return status;
}
