// Invented servers write 1,000 bytes for each of 100 transactions a second, from 2 s of warm-up on.
#include "controller/figures/server_series.h"
#include "controller/report/wait_fills.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    WARMUP_S = 2,
    END_S = 12,
    TPS = 100,
    WAL_PER_S = 100000,
    MOST_SAMPLES = 64,
};

#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 1e-6)

static struct arena arena;
static struct summary *summary;
static struct timeline timeline;

// It may change the sample; false drops it.
typedef bool sample_change(Pb__ServerSample *sample, uint32_t second);

struct story {
    size_t servers;
    size_t replicas;
    Pb__Window *window;
    sample_change *change;
    uint32_t outage_at_s; // for a second; 0 for none
    uint32_t stop_at_s;   // 0 for never
    uint32_t connections;
};

static Pb__WaitEvent *wait_of(const char *type, const char *name, uint32_t sessions)
{
    Pb__WaitEvent *event = message_new(&arena, &pb__wait_event__descriptor);
    event->type = arena_text(&arena, type);
    event->name = arena_text(&arena, name);
    event->sessions = sessions;
    return event;
}

// Each endpoint has a server of its own, sampled a quarter into each second.
static Pb__ServerSample *sample_of(uint32_t endpoint, uint32_t second)
{
    Pb__ServerSample *sample = message_new(&arena, &pb__server_sample__descriptor);
    sample->endpoint = endpoint;
    sample->at_ns = second * NS_PER_S + NS_PER_S / 4;
    sample->identity = message_new(&arena, &pb__server_identity__descriptor);
    sample->identity->started_at_unix_us = 1 + endpoint;
    uint64_t quarters = second < END_S ? 4 * second + 1 : 4 * END_S;
    sample->wal = message_new(&arena, &pb__wal_counters__descriptor);
    sample->wal->bytes = 5000 + quarters * WAL_PER_S / 4;
    sample->cache = message_new(&arena, &pb__cache_counters__descriptor);
    sample->cache->blocks_hit = quarters * 450;
    sample->cache->blocks_read = quarters * 50;
    sample->checkpoints = message_new(&arena, &pb__checkpoint_counters__descriptor);
    sample->checkpoints->timed = second >= 1;
    sample->checkpoints->requested = second >= 7 ? 16 : 0;
    Pb__Activity *activity = sample->activity = message_new(&arena, &pb__activity__descriptor);
    activity->snapshots = 4;
    activity->waits = arena_new(&arena, activity->n_waits = 2, sizeof(Pb__WaitEvent *));
    activity->waits[0] = wait_of("CPU", "", 4);
    activity->waits[1] = wait_of(second <= WARMUP_S ? "Lock" : "IO", "x", 12);
    return sample;
}

static Pb__ServerInfo **servers_new(size_t count)
{
    Pb__ServerInfo **servers = arena_new(&arena, count + 1, sizeof(Pb__ServerInfo *));
    for (size_t i = 0; i < count; i++)
        servers[i] = message_new(&arena, &pb__server_info__descriptor);
    return servers;
}

// As in a run, samples come before the second that they fall in.
static struct server_figures play(struct story story)
{
    Pb__Header *header =
        invent_header(&arena, 1, WARMUP_S * NS_PER_S, (END_S - WARMUP_S) * NS_PER_S);
    header->servers = servers_new(header->n_servers = story.servers);
    header->replicas = servers_new(header->n_replicas = story.replicas);
    header->window = story.window;
    header->connections = story.connections ? story.connections : header->connections;
    summary_free(summary);
    summary = invent_summary(header);
    timeline =
        (struct timeline){.samples = arena_new(&arena, MOST_SAMPLES, sizeof(Pb__ServerSample *))};
    struct interval *interval = interval_new(TRANSACTION_TYPES, 0);
    for (uint32_t second = 0; second <= END_S; second++) {
        for (uint32_t endpoint = 0; endpoint < story.servers + story.replicas; endpoint++) {
            Pb__Record record = PB__RECORD__INIT;
            record.kind_case = PB__RECORD__KIND_SERVER_SAMPLE;
            record.server_sample = sample_of(endpoint, second);
            if (story.change && !story.change(record.server_sample, second))
                continue;
            add_invented(summary, &record);
            timeline.samples[timeline.sample_count++] = record.server_sample;
        }
        if (story.outage_at_s && second == story.outage_at_s) {
            Pb__Record *record = invent_outage(&arena, 0, 0, true);
            record->outage->start_ns = second * NS_PER_S + NS_PER_S / 2;
            record->outage->end_ns = (second + 1) * NS_PER_S;
            add_invented(summary, record);
        }
        if (story.stop_at_s && second == story.stop_at_s - 1)
            add_invented(summary, invent_stop(&arena, story.stop_at_s * NS_PER_S));
        if (second == END_S)
            break;
        invent_commits(second < WARMUP_S ? interval->unmeasured : interval->measured, TPS, 1000);
        add_invented(summary, invent_second(&arena, interval, second));
    }
    interval_free(interval);
    summary_conclude(summary);
    return server_figures_of(summary, &arena);
}

static void assert_wal(struct server_figures figures, double seconds, double servers)
{
    assert_near(figures.covered_s, seconds);
    assert_near(figures.growth[SERVER_WAL_BYTES], servers * seconds * WAL_PER_S);
    assert_near(figures.per_transaction[SERVER_WAL_BYTES], servers * 1000);
}

static void assert_unknown(struct server_figures figures)
{
    assert_true(figures.misses_work && figures.misses_sessions);
    assert_near(figures.covered_s, 0);
    for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++)
        assert_true(isnan(figures.growth[counter]) && isnan(figures.per_transaction[counter]));
}

static size_t checkpoints_marked(void)
{
    struct checkpoint_seen *seen;
    size_t count = server_checkpoints(summary, &timeline, &seen, &arena);
    for (size_t i = 1; i < count; i++)
        assert_true(seen[i].at_ns > seen[i - 1].at_ns);
    return count;
}

TEST(only_the_measured_interval_counts)
{
    struct server_figures figures = play((struct story){.servers = 1});
    assert_wal(figures, 10, 1);
    assert_near(figures.per_transaction[SERVER_BLOCKS_READ], 2);
    assert_near(figures.growth[SERVER_CHECKPOINTS_TIMED], 0);
    assert_near(figures.growth[SERVER_CHECKPOINTS_REQUESTED], 16);
    assert_true(isnan(figures.growth[SERVER_CLIENT_WRITES]));
    assert_true(isnan(figures.growth[SERVER_FULL_PAGE_IMAGES]));
    assert_null(figures.statements);
    assert_int_equal(figures.wait_count, 2);
    assert_string_equal(figures.waits[0].label, "IO: x");
    assert_near(figures.waits[0].sessions, 3);
    assert_near(figures.waits[0].share, 0.75);
    assert_int_equal(checkpoints_marked(), 17);

    struct server_series series = server_series_total(summary, &timeline, &arena);
    for (size_t second = WARMUP_S; second < END_S; second++) {
        assert_near(series.growth[SERVER_WAL_BYTES][second], WAL_PER_S);
        assert_near(series.growth[SERVER_CHECKPOINTS_REQUESTED][second], second == 6 ? 16 : 0);
        assert_near(series.active_sessions[second], 4);
    }
}

static bool add_statements_of_two_servers(Pb__ServerSample *sample, uint32_t second)
{
    if (second != END_S || sample->endpoint > 1)
        return true;
    Pb__Statements *list = sample->statements = message_new(&arena, &pb__statements__descriptor);
    list->statements = arena_new(&arena, list->n_statements = 1, sizeof(Pb__StatementCounters *));
    list->statements[0] = message_new(&arena, &pb__statement_counters__descriptor);
    list->statements[0]->calls = 500;
    list->length_ns = (sample->endpoint ? 7 : 10) * NS_PER_S;
    return true;
}

TEST(statements_are_those_of_every_server_or_none)
{
    struct story story = {.servers = 2, .change = add_statements_of_two_servers};
    assert_int_equal(play(story).statements->statements[0]->calls, 1000);
    assert_near(play(story).statements_covered_s, 7);
    story.servers = 3;
    assert_null(play(story).statements);
    assert_true(isnan(play(story).statements_covered_s));
}

static const struct move {
    uint32_t endpoint, from_s, until_s; // in that time it leads to the other endpoint's server
    bool is_whole;
} * move;

static bool shares_a_server_for_a_time(Pb__ServerSample *sample, uint32_t second)
{
    if (sample->endpoint == move->endpoint && second >= move->from_s && second < move->until_s)
        sample->identity->started_at_unix_us = 2 - move->endpoint;
    return add_statements_of_two_servers(sample, second);
}

TEST(a_move_that_leaves_out_a_server_voids_the_totals)
{
    static const struct move moves[] = {
        {1, 6, END_S + 1, false},
        {1, 0, 6, false},
        {1, 1, END_S + 1, true},
        {0, 10, END_S + 1, false},
    };
    struct story story = {.servers = 2, .change = shares_a_server_for_a_time};
    for (move = moves; move < moves + sizeof moves / sizeof *moves; move++) {
        struct server_figures figures = play(story);
        if (move->is_whole)
            assert_wal(figures, 10, 1);
        else
            assert_unknown(figures);
        assert_int_equal(figures.statements != NULL, move->is_whole);
    }
}

static double sum_in_second(enum server_counter counter, size_t second)
{
    return server_series_total(summary, &timeline, &arena).growth[counter][second];
}

static bool swaps_servers(Pb__ServerSample *sample, uint32_t second)
{
    if (second >= 7)
        sample->identity->started_at_unix_us = 2 - sample->endpoint;
    return true;
}

TEST(endpoints_that_swap_servers_give_no_totals)
{
    assert_unknown(play((struct story){.servers = 2, .change = swaps_servers}));
    assert_true(isnan(sum_in_second(SERVER_WAL_BYTES, 4)));
}

static bool first_way_to_one_server_closes(Pb__ServerSample *sample, uint32_t second)
{
    sample->identity->started_at_unix_us = second < 10 ? 1 : 7; // and the server restarts
    return sample->endpoint == 1 || second <= 7;
}

TEST(an_endpoints_silence_is_left_out_once)
{
    assert_wal(play((struct story){.servers = 2, .change = first_way_to_one_server_closes}), 5.25,
               1);
}

static bool swaps_roles(Pb__ServerSample *sample, uint32_t second)
{
    sample->identity->in_recovery = (second >= 7) == (sample->endpoint == 0);
    return true;
}

TEST(a_primary_and_a_standby_that_swap_roles_write_one_log)
{
    assert_wal(play((struct story){.servers = 2, .change = swaps_roles}), 9, 1);
}

static bool second_server_tells_less(Pb__ServerSample *sample, uint32_t second)
{
    if (sample->endpoint == 1)
        sample->cache = NULL;
    return sample->endpoint == 0 || second < 4 || second > 8;
}

TEST(a_sum_is_over_every_server_or_unknown)
{
    struct server_figures figures =
        play((struct story){.servers = 2, .change = second_server_tells_less});
    assert_wal(figures, 10, 2);
    assert_true(isnan(figures.growth[SERVER_BLOCKS_READ]));
    assert_true(isnan(figures.per_transaction[SERVER_BLOCKS_READ]));
    assert_near(sum_in_second(SERVER_WAL_BYTES, 2), 2 * WAL_PER_S);
    assert_true(isnan(sum_in_second(SERVER_WAL_BYTES, 6)));
    assert_true(isnan(server_series_total(summary, &timeline, &arena).active_sessions[6]));
}

// The first three samples are lost. The watcher's own session is the tenth.
static bool holds_nine_connections(Pb__ServerSample *sample, uint32_t second)
{
    sample->sessions = second == 3 ? 10 : 0;
    return second >= 3;
}

TEST(over_a_tenth_of_the_connections_elsewhere_void_the_totals)
{
    struct story story = {.servers = 1, .change = holds_nine_connections, .connections = 10};
    assert_wal(play(story), 8.75, 1);
    story.connections = 18;
    assert_unknown(play(story));
}

TEST(a_count_tells_nothing_once_the_run_has_lost_connections)
{
    struct story story = {.servers = 1, .change = holds_nine_connections, .connections = 18};
    for (story.outage_at_s = 2; story.outage_at_s <= 4; story.outage_at_s++)
        assert_int_equal(play(story).misses_work, story.outage_at_s == 4);
}

static uint64_t counted_tps;

// What was done in the latest second is not published yet, but all that came before the run is.
static bool counts_transactions(Pb__ServerSample *sample, uint32_t second)
{
    sample->cache->transactions = 1 + counted_tps * (second > WARMUP_S ? second - 1 : second);
    return true;
}

TEST(the_servers_must_have_counted_the_runs_transactions)
{
    struct story story = {.servers = 1, .change = counts_transactions};
    counted_tps = TPS;
    assert_wal(play(story), 10, 1);
    counted_tps = TPS * 4 / 5;
    assert_unknown(play(story));
    counted_tps = TPS / 2;
    story.servers = 2;
    assert_wal(play(story), 10, 2);
}

static uint32_t archive_timeout_s;

// Segments hold 250,000 bytes, and the records of each second are published in the next even one.
static bool fills_segments(Pb__ServerSample *sample, uint32_t second)
{
    sample->wal->record_bytes = 1 + second / 2 * 2 * WAL_PER_S;
    sample->wal->archive_timeout_s = archive_timeout_s;
    sample->wal->segment_bytes = 250000;
    return true;
}

static bool skips_a_segment(Pb__ServerSample *sample, uint32_t second)
{
    sample->wal->record_bytes = sample->wal->bytes;
    sample->wal->archive_timeout_s = archive_timeout_s;
    sample->wal->segment_bytes = 16 << 20;
    if (second >= 6)
        sample->wal->bytes += (16 << 20) - 6 * WAL_PER_S;
    return true;
}

TEST(the_wal_goes_by_its_records_only_where_a_segment_may_have_been_cut_short)
{
    archive_timeout_s = 60;
    assert_wal(play((struct story){.servers = 1, .change = skips_a_segment}), 10, 1);
    Pb__Window window = PB__WINDOW__INIT;
    window.from_s = 4; // after the first new segment, whose predecessor's age is unknown
    window.to_s = END_S;
    assert_wal(play((struct story){.servers = 1, .change = fills_segments, .window = &window}), 8,
               1);
}

static bool writes_nothing(Pb__ServerSample *sample, uint32_t second)
{
    sample->wal->bytes = 5000;
    sample->checkpoints->timed = second / 3;
    sample->checkpoints->requested = 0;
    sample->checkpoints->buffers_written = second >= 6;
    return true;
}

TEST(skipped_checkpoints_did_not_begin)
{
    struct server_figures figures = play((struct story){.servers = 1, .change = writes_nothing});
    assert_near(figures.growth[SERVER_CHECKPOINTS_TIMED], 1);
    assert_int_equal(checkpoints_marked(), 1);
}

static bool second_joins_first_in_warmup(Pb__ServerSample *sample, uint32_t second)
{
    sample->sessions = second == 0 ? 5 : 0;
    if (second > 0)
        sample->identity->started_at_unix_us = 1;
    return true;
}

TEST(a_server_that_was_left_in_the_warmup_held_its_connections)
{
    struct story story = {.servers = 2, .change = second_joins_first_in_warmup, .connections = 8};
    assert_wal(play(story), 10, 1);
}

TEST(a_window_or_a_stop_narrows_it)
{
    Pb__Window window = PB__WINDOW__INIT;
    window.from_s = 1;
    window.to_s = 5;
    struct server_figures figures = play((struct story){.servers = 1, .window = &window});
    assert_wal(figures, 4, 1);
    assert_near(figures.growth[SERVER_CHECKPOINTS_REQUESTED], 0);
    assert_int_equal(figures.wait_count, 3);

    figures = play((struct story){.servers = 1, .stop_at_s = 6});
    assert_near(figures.covered_s, 4);
    assert_near(figures.growth[SERVER_CHECKPOINTS_REQUESTED], 0);
}

static bool restarts(Pb__ServerSample *sample, uint32_t second)
{
    sample->identity->started_at_unix_us += second > 4 ? 100 : 0;
    return second < 4 || second > 5;
}

// The new server is further ahead in everything, so no counter falls.
static bool fails_over(Pb__ServerSample *sample, uint32_t second)
{
    sample->identity->started_at_unix_us += second > 4 ? 100 : 0;
    sample->wal->bytes += second > 4 ? 1 << 30 : 0;
    return true;
}

TEST(a_restart_or_a_failover_leaves_a_gap)
{
    assert_wal(play((struct story){.servers = 1, .change = fails_over}), 9, 1);
    assert_wal(play((struct story){.servers = 1, .change = restarts}), 7, 1);
    struct server_series series = server_series_of(summary, &timeline, 0, &arena);
    for (size_t second = 0; second < END_S; second++) {
        bool is_down = second == 4 || second == 5;
        assert_int_equal(isnan(series.wait_sessions[0][second]) != 0, is_down);
        if (is_down)
            assert_true(isnan(series.lines[LINE_WAL_MIB_PER_S][second]));
        else
            assert_near(series.lines[LINE_WAL_MIB_PER_S][second] * (1 << 20), WAL_PER_S);
    }
}

static bool is_unreachable(Pb__ServerSample *sample, uint32_t second)
{
    (void)sample;
    return second < 4 || second > 8;
}

TEST(missed_samples_of_one_server_count_but_are_not_drawn)
{
    assert_wal(play((struct story){.servers = 1, .change = is_unreachable}), 10, 1);
    struct server_series series = server_series_of(summary, &timeline, 0, &arena);
    assert_true(isnan(series.lines[LINE_WAL_MIB_PER_S][6]));
    assert_true(isnan(series.active_sessions[6]));
}

// The hits and evictions fall, while the reads and writes happen to pass their old values.
static bool is_reset(Pb__ServerSample *sample, uint32_t second)
{
    sample->cache->blocks_hit -= second > 4 ? 9000 : 0;
    sample->io = message_new(&arena, &pb__io_counters__descriptor);
    sample->io->evictions = sample->cache->blocks_hit;
    sample->io->client_writes = sample->cache->blocks_read;
    return true;
}

TEST(a_reset_costs_only_the_counters_of_its_view)
{
    struct server_figures figures = play((struct story){.servers = 1, .change = is_reset});
    assert_wal(figures, 10, 1);
    assert_near(figures.growth[SERVER_BLOCKS_READ], 9 * 200);
    assert_near(figures.growth[SERVER_CLIENT_WRITES], 9 * 200);
    assert_near(figures.per_transaction[SERVER_BLOCKS_READ], 2);
}

static bool is_one_server(Pb__ServerSample *sample, uint32_t second)
{
    sample->identity->started_at_unix_us = 1;
    sample->identity->address = sample->endpoint ? "" : "127.0.0.1:5432";
    return sample->endpoint == 1 || second > 0;
}

static bool second_is_standby(Pb__ServerSample *sample, uint32_t second)
{
    (void)second;
    sample->identity->in_recovery = sample->endpoint == 1;
    return true;
}

TEST(each_server_counts_once_and_replicas_not_at_all)
{
    struct server_figures figures = play((struct story){.servers = 2});
    assert_wal(figures, 10, 2);
    assert_near(figures.waits[0].sessions, 6);

    figures = play((struct story){.servers = 2, .change = is_one_server});
    assert_wal(figures, 10, 1);
    assert_near(figures.waits[0].sessions, 3);
    assert_int_equal(checkpoints_marked(), 16);
    assert_near(server_series_total(summary, &timeline, &arena).growth[SERVER_WAL_BYTES][5],
                WAL_PER_S);

    assert_wal(play((struct story){.servers = 2, .change = second_is_standby}), 10, 1);
    assert_wal(play((struct story){.servers = 1, .replicas = 1, .change = second_is_standby}), 10,
               1);
    assert_int_equal(checkpoints_marked(), 17);
    assert_near(server_series_of(summary, &timeline, 1, &arena).growth[SERVER_WAL_BYTES][5],
                WAL_PER_S);
}

static bool is_format_1(Pb__ServerSample *sample, uint32_t second)
{
    fails_over(sample, second);
    sample->identity = NULL;
    sample->activity->snapshots = 0;
    return true;
}

TEST(without_identities_nothing_is_guessed)
{
    struct server_figures figures =
        play((struct story){.servers = 1, .change = is_format_1, .outage_at_s = 4});
    assert_wal(figures, 9, 1);
    assert_int_equal(figures.snapshots, 10);
    assert_near(server_series_of(summary, &timeline, 0, &arena).lines[LINE_WAL_MIB_PER_S][4] *
                    (1 << 20),
                WAL_PER_S);

    figures = play((struct story){.servers = 1, .change = is_format_1, .outage_at_s = 6});
    assert_near(figures.growth[SERVER_CHECKPOINTS_REQUESTED], 0);
    assert_int_equal(checkpoints_marked(), 1);

    figures = play((struct story){.servers = 2, .change = is_format_1});
    assert_true(isnan(figures.growth[SERVER_WAL_BYTES]));
    assert_int_equal(figures.snapshots, 0);
}

static bool reads_tables(Pb__ServerSample *sample, uint32_t second)
{
    if (second % 4 != 2)
        return true;
    sample->tables = arena_new(&arena, 2, sizeof(Pb__TableCounters *));
    sample->n_tables = second > 2 ? 2 : 1;
    for (size_t i = 0; i < sample->n_tables; i++) {
        sample->tables[i] = message_new(&arena, &pb__table_counters__descriptor);
        sample->tables[i]->name = i ? "newcomer" : "stock";
        sample->tables[i]->dead_rows = i ? 0 : 100 * second;
        sample->tables[i]->autovacuums = i ? 50 : second / 4;
    }
    return true;
}

TEST(tables_are_read_in_some_samples)
{
    Pb__Window window = PB__WINDOW__INIT;
    window.from_s = 3;
    window.to_s = 11;
    struct story story = {.servers = 1, .change = reads_tables, .window = &window};
    assert_near(play(story).growth[SERVER_AUTOVACUUMS], 2);
    story.window = NULL; // the readings cover only 8 s of 10
    assert_true(isnan(play(story).growth[SERVER_AUTOVACUUMS]));
    const double *rows = server_series_of(summary, &timeline, 0, &arena).lines[LINE_DEAD_ROWS];
    assert_true(isnan(rows[1]) && isnan(rows[11]));
    assert_near(rows[4], 400);
}

TEST(a_wait_event_keeps_its_fill_and_no_two_look_alike)
{
    const Pb__WaitEvent *events[MAX_SERIES] = {wait_of("IO", "WALSync", 1)};
    struct fill alone, fills[MAX_SERIES];
    wait_fills_choose(events, 1, &alone);
    for (size_t i = 0; i < MAX_SERIES; i++)
        events[i] =
            wait_of("IO", i + 1 < MAX_SERIES ? arena_format(&arena, "Rare%zu", i) : "WalSync", 1);
    wait_fills_choose(events, MAX_SERIES, fills);
    assert_memory_equal(&fills[MAX_SERIES - 1], &alone, sizeof alone);
    for (size_t i = 0; i < MAX_SERIES; i++)
        for (size_t k = 0; k < i; k++)
            assert_int_not_equal(fills[i].pattern, fills[k].pattern);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_measured_interval_counts),
        cmocka_unit_test(statements_are_those_of_every_server_or_none),
        cmocka_unit_test(a_move_that_leaves_out_a_server_voids_the_totals),
        cmocka_unit_test(endpoints_that_swap_servers_give_no_totals),
        cmocka_unit_test(an_endpoints_silence_is_left_out_once),
        cmocka_unit_test(a_primary_and_a_standby_that_swap_roles_write_one_log),
        cmocka_unit_test(a_sum_is_over_every_server_or_unknown),
        cmocka_unit_test(over_a_tenth_of_the_connections_elsewhere_void_the_totals),
        cmocka_unit_test(a_count_tells_nothing_once_the_run_has_lost_connections),
        cmocka_unit_test(a_server_that_was_left_in_the_warmup_held_its_connections),
        cmocka_unit_test(the_servers_must_have_counted_the_runs_transactions),
        cmocka_unit_test(the_wal_goes_by_its_records_only_where_a_segment_may_have_been_cut_short),
        cmocka_unit_test(skipped_checkpoints_did_not_begin),
        cmocka_unit_test(a_window_or_a_stop_narrows_it),
        cmocka_unit_test(a_restart_or_a_failover_leaves_a_gap),
        cmocka_unit_test(missed_samples_of_one_server_count_but_are_not_drawn),
        cmocka_unit_test(a_reset_costs_only_the_counters_of_its_view),
        cmocka_unit_test(each_server_counts_once_and_replicas_not_at_all),
        cmocka_unit_test(without_identities_nothing_is_guessed),
        cmocka_unit_test(tables_are_read_in_some_samples),
        cmocka_unit_test(a_wait_event_keeps_its_fill_and_no_two_look_alike),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    summary_free(summary);
    arena_clear(&arena);
    return failed;
}
