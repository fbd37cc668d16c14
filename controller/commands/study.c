#include "common/base/log.h"
#include "controller/commands/command.h"
#include "controller/report/output.h"
#include "controller/study/rounds.h"

// Counts the runs that were unsound or missed a --require rule, which make the study exit with
// status 3. It also adds each run as a JUnit test case, and logs each variant that has such runs.
static size_t count_rejected(struct study_progress *progress, struct junit *junit)
{
    const struct study_outline *outline = &progress->plan->outline;
    size_t rejected = 0;
    for (size_t variant = 0; variant < outline->variant_count; variant++) {
        size_t own_rejected = 0;
        for (size_t round = 0; round < outline->rounds; round++) {
            bool passed = study_run_passed(progress, variant, round);
            own_rejected += !passed;
            junit_add(
                junit, "runs",
                arena_format(&junit->arena, "%s/run-%zu", outline->variants[variant].name,
                             round + 1),
                passed ? JUNIT_PASSED : JUNIT_FAILED,
                arena_format(&junit->arena, "%s; see %s/report.html",
                             passed ? "sound, and no rule missed" : "unsound, or missed a rule",
                             study_run_path(progress, variant, round)));
        }
        if (own_rejected > 0)
            log_warning("variant %s was unsound or missed a rule in %zu of %zu run%s",
                        outline->variants[variant].name, own_rejected, outline->rounds,
                        text_plural(outline->rounds));
        rejected += own_rejected;
    }
    return rejected;
}

static enum exit_status conclude(struct study_progress *progress, struct junit *junit,
                                 struct error *error)
{
    struct study_plan *plan = progress->plan;
    plan->outline.remade = study_remade_runs(progress);
    bool is_sound = false;
    if (!study_report(&plan->outline, (enum study_format)plan->common->format, stdout, junit,
                      &is_sound, error))
        return STATUS_FAILED;
    size_t rejected = count_rejected(progress, junit);
    return is_sound && rejected == 0 ? STATUS_DONE : STATUS_REJECTED;
}

static enum exit_status run_study(struct study_progress *progress, struct junit *junit,
                                  struct error *error)
{
    enum exit_status status = study_run_rounds(progress, error);
    if (status != STATUS_DONE)
        return status;
    if (!progress->plan->common->dry_run)
        return conclude(progress, junit, error);
    log_info("The checks are done. Nothing was run.");
    return STATUS_DONE;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    const struct study_settings *settings = invocation->settings;
    struct study_plan plan;
    struct junit junit = {0};
    bool can_resume = false;
    enum exit_status status = STATUS_USAGE;
    if (study_plan_init(&plan, invocation, error)) {
        struct study_progress progress;
        status = STATUS_FAILED;
        if (study_progress_open(&progress, &plan, error)) {
            status = run_study(&progress, &junit, error);
            can_resume = progress.is_saved && !settings->dry_run &&
                         (status == STATUS_FAILED || status == STATUS_INTERRUPTED);
        }
        study_progress_close(&progress);
    }
    study_plan_fini(&plan);
    if (settings->format == STUDY_JUNIT)
        status = output_print_cases(&junit, status, error);
    else
        junit_fini(&junit);
    if (can_resume) {
        if (error->message[0])
            log_error("%s", error->message);
        error->message[0] = '\0';
        log_info("Finished runs are kept. To resume: %s", invocation->command);
    }
    return status;
}

const struct command study_command = {
    .usage =
        {
            .name = "orderstorm study",
            .operands = "FILE",
            .min_operands = 1,
            .max_operands = 1,
            .varied_command = "run",
            .summary = "run variants of a setup in turns, and say which is better",
            .description = "FILE is a settings file with two or more [variant NAME] sections. The "
                           "variants take turns in a balanced order, and the result compares each "
                           "with the first. Exits with 3 if a run was unsound or missed a rule.\n\n"
                           "Settings at the top of the file, in [run] and in [study] apply to all "
                           "variants, and flags override them. A variant's own settings override "
                           "both. A variant can set any option below, except the seed and those "
                           "that concern the fleet or the study as a whole.\n\n"
                           "After an interruption, the same command resumes the study. It also "
                           "repeats the runs that were unsound.",
            .examples = "orderstorm study commit.ini --db postgres://bench@db1/tpcc\n"
                        "orderstorm study commit.ini --db postgres://bench@db1/tpcc \\\n"
                        "    --fresh-copy --repeat 6\n",
            .bindings = study_bindings,
            .has_named_sections = true,
        },
    .settings_bytes = sizeof(struct study_settings),
    .execute = execute,
};
