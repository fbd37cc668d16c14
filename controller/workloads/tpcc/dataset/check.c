// Spreads the check over the fleet by warehouse, merges the findings and prints them.
#include "controller/workloads/tpcc/dataset/dataset.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/text.h"

#include <string.h>
#include <sys/param.h>

#define CHECK_TIMEOUT_NS (NS_PER_S * 7 * 24 * 3600)

enum {
    MAX_RULES = 64,
    // The most jobs into which the checks of the history table and of the order lines' supplying
    // warehouses are split. No index serves those checks, so each job reads the whole tables.
    MAX_SCANS = 16,
};

struct offence {
    // The first warehouse of the job that found it; offences are sorted by this.
    uint32_t first_warehouse;
    const char *text;
};

struct rule_offences {
    const char *name;
    const char *statement;
    uint64_t offences;
    size_t shown;
    struct offence first[MAX_SHOWN_OFFENCES];
};

struct check {
    uint32_t warehouses;
    bool quiet;
    bool whole; // the check covers every warehouse in the database
    Pb__CheckDataset__Scope scope;
    uint64_t jobs;
    size_t rules;
    struct rule_offences findings[MAX_RULES];
    struct arena arena;
};

static uint32_t first_warehouse(const struct check *check, uint64_t job)
{
    return (uint32_t)(job * check->warehouses / check->jobs) + 1;
}

static void describe(void *context, uint64_t number, struct dispatched_task *job,
                     struct arena *arena)
{
    const struct check *check = context;
    Pb__WarehouseRange *range = message_new(arena, &pb__warehouse_range__descriptor);
    range->first = first_warehouse(check, number);
    range->last = first_warehouse(check, number + 1) - 1;
    Pb__CheckDataset *task = message_new(arena, &pb__check_dataset__descriptor);
    task->scope = check->scope;
    task->range = range;
    task->open_end = check->whole && range->last == check->warehouses;
    job->task.kind_case = PB__TASK__KIND_CHECK_DATASET;
    job->task.check_dataset = task;
    job->units = range->last - range->first + 1;
    job->name = job->units == 1
                    ? arena_format(arena, "warehouse %u", range->first)
                    : arena_format(arena, "warehouses %u to %u", range->first, range->last);
}

static const char *keep(struct check *check, const char *text)
{
    return text_make_printable(arena_text(&check->arena, text), false);
}

// Keeps one violation of a consistency rule for display, if it is among those with the lowest
// warehouse numbers. So the same ones are shown in whatever order the jobs end.
static void offer(struct check *check, struct rule_offences *finding, uint32_t warehouse,
                  const char *text)
{
    size_t place = 0;
    while (place < finding->shown && finding->first[place].first_warehouse <= warehouse)
        place++;
    if (place == MAX_SHOWN_OFFENCES)
        return;
    if (finding->shown < MAX_SHOWN_OFFENCES)
        finding->shown++;
    memmove(&finding->first[place + 1], &finding->first[place],
            (finding->shown - place - 1) * sizeof(struct offence));
    finding->first[place] = (struct offence){warehouse, keep(check, text)};
}

static void take(void *context, uint64_t number, const Pb__TaskResult *result)
{
    struct check *check = context;
    for (size_t i = 0; i < result->checked->n_rules && i < MAX_RULES; i++) {
        const Pb__CheckedRule *rule = result->checked->rules[i];
        struct rule_offences *finding = &check->findings[i];
        if (i == check->rules) {
            finding->name = keep(check, rule->name);
            finding->statement = keep(check, rule->statement);
            check->rules++;
        }
        finding->offences += rule->offences;
        for (size_t j = 0; j < rule->n_first_offences; j++)
            offer(check, finding, first_warehouse(check, number), rule->first_offences[j]);
    }
}

static bool check_scope(struct check *check, struct dispatcher *dispatcher,
                        Pb__CheckDataset__Scope scope, uint64_t max_jobs, struct error *error)
{
    bool scanned = scope == PB__CHECK_DATASET__SCOPE__SCANNED;
    check->scope = scope;
    check->jobs = MIN(check->warehouses, max_jobs);
    struct dispatch_stage stage = {
        .progress = {.title = scanned ? "checking money and stock" : "checking rows and orders",
                     .units = "warehouses",
                     .total = check->warehouses},
        .jobs = check->jobs,
        .timeout_ns = CHECK_TIMEOUT_NS,
        .result_kind = PB__TASK_RESULT__KIND_CHECKED,
        .context = check,
        .describe = describe,
        .take = take,
    };
    return dispatcher_work(dispatcher, &stage, error);
}

static bool check_all(struct check *check, struct dispatcher *dispatcher, struct error *error)
{
    size_t scans = MIN(dispatcher_connections(dispatcher), MAX_SCANS);
    return check_scope(check, dispatcher, PB__CHECK_DATASET__SCOPE__INDEXED, UINT64_MAX, error) &&
           check_scope(check, dispatcher, PB__CHECK_DATASET__SCOPE__SCANNED, scans, error);
}

static void print_finding(const struct rule_offences *finding)
{
    printf("%s  %-15s  %s\n", finding->offences > 0 ? "FAIL" : "pass", finding->name,
           finding->statement);
    for (size_t i = 0; i < finding->shown; i++)
        printf("        %s\n", finding->first[i].text);
    if (finding->offences > finding->shown)
        printf("        and %s more\n", text_count(finding->offences - finding->shown).text);
}

static enum exit_status conclude(const struct check *check, const char *schema, struct error *error)
{
    size_t broken = 0;
    for (size_t i = 0; i < check->rules; i++) {
        if (!check->quiet || check->findings[i].offences > 0)
            print_finding(&check->findings[i]);
        broken += check->findings[i].offences > 0;
    }
    if (broken > 0) {
        fflush(stdout);
        error_set(error, "the data in schema \"%s\" is inconsistent: %zu of %zu checks failed",
                  schema, broken, check->rules);
        return STATUS_REJECTED;
    }
    if (check->quiet)
        log_info("Consistent: all %zu checks pass", check->rules);
    else
        printf("Consistent: all %zu checks pass for %s warehouse%s in schema \"%s\".\n",
               check->rules, text_count(check->warehouses).text, text_plural(check->warehouses),
               schema);
    return STATUS_DONE;
}

enum exit_status dataset_check(struct fleet *fleet, const Pb__Database *database,
                               const struct check_settings *settings, struct error *error)
{
    uint32_t asked = (uint32_t)settings->warehouses;
    Pb__DatasetInfo *dataset = dataset_require(fleet, database, asked, false, error);
    if (!dataset)
        return STATUS_FAILED;
    struct check check = {.warehouses = asked ? asked : dataset->warehouses,
                          .quiet = settings->quiet};
    check.whole = check.warehouses == dataset->warehouses;
    struct dispatcher *dispatcher =
        dispatcher_new(fleet, database, &settings->dispatcher, "check", error);
    bool checked = dispatcher && check_all(&check, dispatcher, error);
    dispatcher_free(dispatcher);
    enum exit_status status =
        checked ? conclude(&check, keep(&check, dataset->schema), error) : STATUS_FAILED;
    arena_clear(&check.arena);
    message_free(dataset);
    return status;
}
