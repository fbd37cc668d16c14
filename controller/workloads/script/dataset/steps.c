#include "controller/workloads/script/dataset/steps.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "controller/fleet/dispatcher.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ACTION(name) PB__INIT_PGBENCH_TABLES__ACTION__##name
// One task may fill or index a table of terabytes.
#define TASK_TIMEOUT_NS (NS_PER_S * 7 * 24 * 3600)
#define QUIET_PERIOD_NS (5 * NS_PER_S)

// The steps of `pgbench -i`, in the order of INIT_STEP_LETTERS. Programs that parse pgbench's
// output rely on these exact words.
static const struct step {
    const char *name;
    const char *announcement;
} steps[] = {
    {"drop tables", "dropping old tables"},
    {"create tables", "creating tables"},
    {"client-side generate", "generating data (client-side)"},
    {"server-side generate", "generating data (server-side)"},
    {"vacuum", "vacuuming"},
    {"primary keys", "creating primary keys"},
    {"foreign keys", "creating foreign keys"},
};

struct initialisation {
    const struct init_plan *plan;
    struct dispatcher *dispatcher;
    struct arena arena;
    Pb__InitPgbenchTables task; // the request that the agents get for the current piece of work
    const char *activity;       // what that work is called in error messages
    uint32_t partitions; // how many partitions pgbench_accounts has, even if it existed already
    bool has_rows;       // this command has begun to fill the tables as they are now
    int64_t step_began_ns;
    int64_t quiet_until_ns;
    uint64_t branches_done;
    int shown_width; // the width of the progress line that the next one overwrites on a terminal
};

static void show_rows(void *context, uint64_t branches)
{
    struct initialisation *init = context;
    uint64_t scale = init->task.scale;
    int64_t elapsed_ns = clock_now_ns() - init->step_began_ns;
    if (init->task.on_server || branches == 0 || branches > scale ||
        (init->plan->is_quiet && branches < scale && elapsed_ns < init->quiet_until_ns))
        return;
    init->quiet_until_ns = (elapsed_ns / QUIET_PERIOD_NS + 1) * QUIET_PERIOD_NS;
    double elapsed_s = clock_seconds(elapsed_ns);
    char *line = text_format("%" PRIu64 " of %" PRIu64 " tuples (%" PRIu64
                             "%%) of pgbench_accounts done (elapsed %.2f s, remaining %.2f s)",
                             branches * PGBENCH_ACCOUNTS_PER_BRANCH,
                             scale * PGBENCH_ACCOUNTS_PER_BRANCH, 100 * branches / scale, elapsed_s,
                             elapsed_s * (double)(scale - branches) / (double)branches);
    if (isatty(STDERR_FILENO))
        init->shown_width = fprintf(stderr, "%-*s\r", init->shown_width, line) - 1;
    else
        fprintf(stderr, "%s\n", line);
    free(line);
}

static void describe(void *context, uint64_t number, struct dispatched_task *job,
                     struct arena *arena)
{
    struct initialisation *init = context;
    job->task.kind_case = PB__TASK__KIND_INIT_PGBENCH_TABLES;
    job->task.init_pgbench_tables = arena_copy(arena, &init->task, sizeof init->task);
    job->task.init_pgbench_tables->part = (uint32_t)number;
    job->name = init->activity;
    // If the same job is sent again, the first attempt may have committed. The flag matters only
    // for work that consists of a single job.
    init->task.is_repeat = true;
}

static void take(void *context, uint64_t number, const Pb__TaskResult *result)
{
    (void)number;
    struct initialisation *init = context;
    if (strcmp(init->task.state, result->pgbench_tables_state->state) != 0)
        init->task.state = arena_text(&init->arena, result->pgbench_tables_state->state);
    init->partitions = result->pgbench_tables_state->partitions;
    if (init->task.action == ACTION(FILL_BRANCH))
        show_rows(init, ++init->branches_done);
}

static bool work(struct initialisation *init, Pb__InitPgbenchTables__Action action, uint64_t jobs,
                 struct error *error)
{
    init->task.action = action;
    init->task.is_repeat = false;
    struct dispatch_stage stage = {.progress = {.title = init->activity, .units = ""},
                                   .jobs = jobs,
                                   .timeout_ns = TASK_TIMEOUT_NS,
                                   .result_kind = PB__TASK_RESULT__KIND_PGBENCH_TABLES_STATE,
                                   .context = init,
                                   .describe = describe,
                                   .take = take,
                                   .advance = show_rows};
    return dispatcher_work(init->dispatcher, &stage, error);
}

static bool fill_branches(struct initialisation *init, struct error *error)
{
    if (work(init, ACTION(FILL_BRANCH), init->task.scale, error))
        return true;
    struct error cause = *error;
    return error_set(error, "%s; the tables lack rows until -i is run again", cause.message);
}

// A plain table is filled by the transaction that empties it. That allows COPY FREEZE, which saves
// VACUUM more than further connections would. A partitioned table cannot be frozen that way.
static bool generate(struct initialisation *init, bool on_server, struct error *error)
{
    init->task.on_server = on_server;
    init->has_rows = true;
    init->branches_done = 0;
    init->quiet_until_ns = QUIET_PERIOD_NS;
    bool is_done = init->partitions == 0
                       ? work(init, ACTION(EMPTY_AND_FILL), 1, error)
                       : work(init, ACTION(EMPTY), 1, error) && fill_branches(init, error);
    if (init->shown_width > 0)
        fprintf(stderr, "%*s\r", init->shown_width, "");
    init->shown_width = 0;
    return is_done;
}

static bool do_step(struct initialisation *init, char letter, struct error *error)
{
    switch (letter) {
    case 'd':
        init->has_rows = false;
        return work(init, ACTION(DROP), 1, error);
    case 't':
        init->has_rows = false;
        if (init->task.partitions > 0)
            fprintf(stderr, "creating %u partitions...\n", init->task.partitions);
        return work(init, ACTION(CREATE), 1, error);
    case 'g':
    case 'G':
        return generate(init, letter == 'G', error);
    case 'v':
        return work(init, ACTION(VACUUM), (uint64_t)PGBENCH_TABLES + init->partitions, error);
    case 'p':
        return work(init, ACTION(INDEX_PARTITION), init->partitions, error) &&
               work(init, ACTION(ADD_PRIMARY_KEYS), 1, error);
    default:
        return work(init, ACTION(ADD_FOREIGN_KEYS), 1, error);
    }
}

bool init_steps_run(struct fleet *fleet, const Pb__Database *database, const struct init_plan *plan,
                    struct text *last_line, struct error *error)
{
    struct initialisation init = {
        .plan = plan, .task = plan->tables, .activity = "looking for the tables"};
    struct dispatcher_settings settings = {.view.is_hidden = true};
    init.dispatcher = dispatcher_new(fleet, database, &settings, "load", error);
    bool going = init.dispatcher && work(&init, ACTION(LOOK), 1, error);
    struct text times = {0};
    double total_s = 0;
    for (const char *letter = plan->steps; going && *letter; letter++) {
        const struct step *step = &steps[strcspn(INIT_STEP_LETTERS, (char[]){*letter, '\0'})];
        fprintf(stderr, "%s...\n", step->announcement);
        init.activity = step->announcement;
        init.step_began_ns = clock_now_ns();
        going = do_step(&init, *letter, error);
        double step_s = clock_seconds(clock_now_ns() - init.step_began_ns);
        text_add(&times, "%s%s %.2f s", times.bytes ? ", " : "", step->name, step_s);
        total_s += step_s;
    }
    init.activity = "counting the branches";
    going = going && (!init.has_rows || work(&init, ACTION(COUNT_BRANCHES), 1, error));
    text_add(last_line, "done in %.2f s (%s).", total_s, times.bytes ? times.bytes : "");
    free(times.bytes);
    dispatcher_free(init.dispatcher);
    arena_clear(&init.arena);
    return going;
}
