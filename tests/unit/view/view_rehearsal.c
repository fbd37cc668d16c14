// Shows the views of an invented fleet of 1,000 agents until Ctrl-C, then prints a result.
//
//     view_rehearsal run|load TEXT
//
// TEXT becomes the name of a lost agent, the run's label and a server's error message.
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "controller/live/load_view.h"
#include "controller/live/run_view.h"
#include "tests/unit/report/invented_run.h"

#include <poll.h>
#include <string.h>

enum {
    LOST_AGENT = 899,
    CUT_OFF_AGENT = 799,
    SLOW_AGENT = 699,
    WARMUP_S = 20,
    PLAYED_S = 60,
};

static const struct view_settings settings = {0};

static void await_interrupt(void)
{
    while (!interrupt_requested())
        poll(&(struct pollfd){.fd = interrupt_fd(), .events = POLLIN}, 1, -1);
}

static void add(struct run_view *view, struct summary *summary, const Pb__Record *record)
{
    run_view_begin_change(view);
    add_invented(summary, record);
    run_view_end_change(view);
}

static void play_seconds(struct run_view *view, struct summary *summary, const char *text,
                         struct arena *arena)
{
    struct interval *interval = interval_new(TRANSACTION_TYPES, 0);
    for (uint32_t second = 0; second < PLAYED_S; second++) {
        struct tally *tallies = second < WARMUP_S ? interval->unmeasured : interval->measured;
        uint64_t count = second < WARMUP_S ? 100 * second : 2000;
        for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
            invent_commits(&tallies[type], count * 8 / 10, 2000 * (type + 1));
            invent_commits(&tallies[type], count * 2 / 10, 40000);
        }
        if (second == PLAYED_S - 1) {
            tallies[TRANSACTION_PAYMENT].outcomes.failed = 3;
            tallies[TRANSACTION_PAYMENT].outcomes.retries = 17;
            interval_count_error(interval, "XX000", text, 3);
        }
        add(view, summary, invent_second(arena, interval, second));
    }
    interval_free(interval);
}

static bool show_run(struct summary *summary, const char *text, struct arena *arena,
                     struct error *error)
{
    struct run_view *view = run_view_new(&settings, "127.0.0.1:0", summary, error);
    if (!view)
        return false;
    Pb__Record record = PB__RECORD__INIT;
    record.kind_case = PB__RECORD__KIND_HEADER;
    record.header = invent_header(arena, MAX_AGENTS, WARMUP_S * NS_PER_S, 120 * NS_PER_S);
    record.header->label = arena_text(arena, text);
    record.header->agents[LOST_AGENT]->name = arena_text(arena, text);
    add(view, summary, &record);
    for (uint32_t agent = 0; agent < MAX_AGENTS; agent++) {
        Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
        status.agent = agent;
        status.recent_cpu_cores = 0.5;
        status.recent_busy_share = 0.25;
        status.recent_lag_p99_us = agent == SLOW_AGENT ? 900000 : 300;
        status.recent_connection_wait_p99_us = 40;
        for (int second = 0; second < PLAYED_S; second++)
            run_view_set_status(view, &status);
    }
    add(view, summary, invent_loss(arena, LOST_AGENT));
    add(view, summary, invent_outage(arena, CUT_OFF_AGENT, 0, false));
    play_seconds(view, summary, text, arena);
    run_view_refresh(view, PLAYED_S * NS_PER_S);
    log_warning("the rehearsal is ready");
    await_interrupt();
    run_view_free(view);
    return true;
}

static void show_load(const char *text, struct arena *arena)
{
    struct load_view *view = load_view_new(&settings, "load");
    for (size_t agent = 0; agent < MAX_AGENTS; agent++)
        load_view_add_agent(
            view, agent == LOST_AGENT ? text : arena_format(arena, "agent-%zu", agent + 1));
    load_view_begin_stage(
        view, &(struct load_stage){.title = "loading", .units = "warehouses", .total = 5000});
    load_view_begin_work(view, SLOW_AGENT, "warehouse 1");
    for (size_t agent = 0; agent < MAX_AGENTS; agent++) {
        load_view_begin_work(view, agent, "warehouse 2");
        load_view_end_work(view, agent, "warehouse 2", 1, 70000000);
        load_view_begin_work(view, agent, arena_format(arena, "warehouse %zu", agent + 2001));
    }
    load_view_lose_agent(view, LOST_AGENT);
    log_warning("the rehearsal is ready");
    await_interrupt();
    load_view_free(view);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    interrupt_watch();
    struct arena arena = {0};
    struct error error;
    struct summary *summary = summary_new();
    bool shown = true;
    if (strcmp(argv[1], "load") == 0)
        show_load(argv[2], &arena);
    else
        shown = show_run(summary, argv[2], &arena, &error);
    summary_free(summary);
    arena_clear(&arena);
    puts(shown ? "the result" : error.message);
    return !shown;
}
