// Diagnoses of invented journals: ten seconds after two of warm-up, with a sample each second.
#include "controller/diagnosis/diagnosis.h"
#include "controller/diagnosis/evidence.h"
#include "controller/figures/server_events.h"
#include "controller/verdict/remedies.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

enum {
    WARMUP_S = 2,
    RUN_S = 12,
    SNAPSHOTS = 10, // in a sample
    MIB = 1 << 20,
};

// Counters are for each second. What is planted lasts from `from_s` to `to_s`, or throughout.
struct plan {
    uint32_t from_s, to_s;
    struct planted_wait {
        char *type, *name;
        double sessions;
    } waits[4], others_waits[3]; // of the run, and of other clients
    double cpu_sessions;
    uint32_t blocked_sessions;
    bool brief_locks;
    uint64_t tps, database_us, queue_us, retry_us; // 1,000 tps of 8 ms unless given
    bool stalls, is_behind_pooler;
    bool catches_up; // an outage begins what is planted, and only that has a queue and retries
    uint64_t requested, timed, wal_bytes, blocks_read, blocks_hit, temporary_bytes;
    uint64_t scans, rows_scanned, dead_rows;
    int64_t snapshot_age_ns; // -1 for one that is kept from before the run
    uint32_t host_cores, busy_percent, iowait_percent; // of a watched host
    bool format_1, simulated, unanswered;
    uint32_t seconds;
    Pb__Window *window;
};

static struct arena arena;

#define NEW(type) message_new(&arena, &pb__##type##__descriptor)

static void *list_of(void *first)
{
    void **list = arena_new(&arena, 8, sizeof *list);
    list[0] = first;
    return list;
}

static bool is_planted(const struct plan *plan, uint32_t second)
{
    return second >= plan->from_s && (!plan->to_s || second < plan->to_s);
}

static Pb__OtherSession *psql(void)
{
    Pb__OtherSession *session = NEW(other_session);
    session->pid = 4711;
    session->application = "ps\033ql";
    return session;
}

static void add_wait(Pb__Activity *activity, struct planted_wait wait)
{
    Pb__WaitEvent *event = activity->waits[activity->n_waits++] = NEW(wait_event);
    event->type = wait.type;
    event->name = wait.name;
    event->sessions = (uint32_t)(wait.sessions * (activity->snapshots ? activity->snapshots : 1));
}

static Pb__Activity *activity_of(const struct plan *plan, uint32_t second)
{
    Pb__Activity *activity = NEW(activity);
    activity->snapshots = plan->format_1 ? 0 : plan->unanswered ? 1 : SNAPSHOTS;
    activity->waits = list_of(NULL);
    add_wait(activity, (struct planted_wait){"CPU", "", plan->cpu_sessions});
    if (!is_planted(plan, second))
        return activity;
    for (size_t i = 0; i < ARRAY_LENGTH(plan->waits) && plan->waits[i].type; i++)
        add_wait(activity, plan->waits[i]);
    for (size_t i = 0; i < ARRAY_LENGTH(plan->others_waits) && plan->others_waits[i].type; i++) {
        add_wait(activity, plan->others_waits[i]);
        Pb__WaitEvent *event = activity->waits[activity->n_waits - 1];
        event->other_sessions = event->sessions;
    }
    if (plan->blocked_sessions) {
        add_wait(activity, (struct planted_wait){"Lock", "relation", plan->blocked_sessions});
        Pb__Blocker *blocker = NEW(blocker);
        blocker->session = psql();
        blocker->session->pid += plan->brief_locks ? second : 0;
        blocker->waiting_sessions = plan->blocked_sessions * activity->snapshots;
        blocker->first_seen_ns = plan->unanswered ? 0 : -900 * NS_PER_MS;
        activity->blockers = list_of(blocker);
        activity->n_blockers = 1;
    }
    if (plan->snapshot_age_ns) {
        Pb__OldestSnapshot *oldest = activity->oldest_snapshot = NEW(oldest_snapshot);
        oldest->session = psql();
        oldest->age_transactions = 1000 * (second + UINT64_C(1));
        oldest->age_ns =
            plan->snapshot_age_ns < 0 ? (second + 5) * NS_PER_S : plan->snapshot_age_ns;
    }
    return activity;
}

// At the end of that second, of which `planted` so far had something planted.
static Pb__Record *sample_of(const struct plan *plan, uint32_t second, uint64_t planted)
{
    Pb__Record *record = NEW(record);
    record->kind_case = PB__RECORD__KIND_SERVER_SAMPLE;
    Pb__ServerSample *sample = record->server_sample = NEW(server_sample);
    sample->at_ns = (second + 1) * NS_PER_S;
    sample->activity = activity_of(plan, second);
    sample->wal = NEW(wal_counters);
    sample->wal->bytes = planted * plan->wal_bytes;
    sample->checkpoints = NEW(checkpoint_counters);
    sample->checkpoints->requested = planted * plan->requested;
    sample->checkpoints->timed = planted * plan->timed;
    sample->checkpoints->buffers_written = planted * plan->timed;
    sample->cache = NEW(cache_counters);
    sample->cache->blocks_read = planted * plan->blocks_read;
    sample->cache->blocks_hit = planted * plan->blocks_hit;
    if (plan->format_1)
        return record;
    sample->cache->transactions = (second + 1) * plan->tps;
    sample->cache->temporary_bytes = planted * plan->temporary_bytes;
    sample->identity = NEW(server_identity);
    Pb__TableCounters *table = NEW(table_counters);
    table->name = "public.t";
    table->live_rows = 50000;
    table->dead_rows = planted * plan->dead_rows;
    table->sequential_scans = planted * plan->scans;
    table->rows_scanned = planted * plan->rows_scanned;
    sample->tables = list_of(table);
    sample->n_tables = 1;
    return record;
}

static Pb__Header *header_of(const struct plan *plan)
{
    static char *const tuning[][2] = {
        {"max_wal_size", "32MB"}, {"shared_buffers", "128MB"}, {"work_mem", "4MB"}};
    Pb__Header *header =
        invent_header(&arena, 1, WARMUP_S * NS_PER_S, (plan->seconds - WARMUP_S) * NS_PER_S);
    header->connections = 8;
    header->window = plan->window;
    header->workload->simulated = plan->simulated;
    Pb__ServerInfo *server = NEW(server_info);
    server->behind_pooler = plan->is_behind_pooler;
    server->address = "db:6432";
    header->servers = list_of(server);
    header->n_servers = !plan->simulated;
    header->watched_hosts = list_of("db1");
    header->n_watched_hosts = plan->host_cores > 0;
    server->tuning = list_of(NULL);
    for (size_t i = 0; !plan->format_1 && i < ARRAY_LENGTH(tuning); i++) {
        Pb__Setting *setting = server->tuning[server->n_tuning++] = NEW(setting);
        setting->name = tuning[i][0];
        setting->value = tuning[i][1];
    }
    return header;
}

// At the end of that second.
static Pb__Record *host_sample_of(const struct plan *plan, uint32_t second)
{
    Pb__Record *record = NEW(record);
    record->kind_case = PB__RECORD__KIND_HOST_SAMPLE;
    Pb__HostSample *sample = record->host_sample = NEW(host_sample);
    uint64_t seconds = second + 1;
    sample->at_ns = (int64_t)seconds * NS_PER_S;
    sample->cores = plan->host_cores;
    sample->busy_ticks = seconds * plan->busy_percent;
    sample->iowait_ticks = seconds * plan->iowait_percent;
    sample->idle_ticks = seconds * (100 - plan->busy_percent - plan->iowait_percent);
    sample->disks = 1;
    sample->disk_read_bytes = seconds * MIB;
    sample->disk_write_bytes = seconds * 2 * MIB;
    return record;
}

static struct summary *summary_of(struct plan plan)
{
    plan.seconds = plan.seconds ? plan.seconds : RUN_S;
    plan.tps = plan.tps ? plan.tps : 1000;
    plan.database_us = plan.database_us ? plan.database_us : 8000;
    struct summary *summary = invent_summary(header_of(&plan));
    struct interval *interval = interval_new(TRANSACTION_TYPES, 0);
    uint64_t planted = 0;
    for (uint32_t second = 0; second < plan.seconds; second++) {
        planted += is_planted(&plan, second);
        if (!plan.simulated)
            add_invented(summary, sample_of(&plan, second, planted));
        if (plan.host_cores > 0)
            add_invented(summary, host_sample_of(&plan, second));
        uint64_t count = plan.stalls && is_planted(&plan, second) ? 0 : plan.tps;
        struct tally *tally = second < WARMUP_S ? interval->unmeasured : interval->measured;
        invent_commits(tally, count, plan.database_us);
        uint64_t delayed = plan.catches_up && !is_planted(&plan, second) ? 0 : count;
        tally->time.connection_wait_us = delayed * plan.queue_us;
        tally->time.retry_us = delayed * plan.retry_us;
        tally->outcomes.retries = plan.retry_us ? delayed : 0;
        interval->service[0].lost = plan.catches_up && second == plan.from_s;
        histogram_record(&interval->connection_wait_us, plan.queue_us);
        interval->service[0].waited = (UINT64_C(1) << SERVICE_SLOTS) - 1;
        interval->service[0].served = count ? interval->service[0].waited : 0;
        add_invented(summary, invent_second(&arena, interval, second));
    }
    interval_free(interval);
    summary_conclude(summary);
    return summary;
}

static struct diagnosis diagnose(struct plan plan)
{
    struct summary *summary = summary_of(plan);
    struct diagnosis diagnosis = diagnosis_of(summary, &arena);
    summary_free(summary);
    return diagnosis;
}

static const char *names_in(struct diagnosis diagnosis)
{
    const char *names = "";
    for (size_t i = 0; i < diagnosis.count; i++)
        names = arena_format(&arena, "%s%s%s", names, i ? " " : "", diagnosis.causes[i].name);
    return names;
}

static Pb__Window *window(uint32_t from_s, uint32_t to_s)
{
    Pb__Window *made = NEW(window);
    made->from_s = from_s;
    made->to_s = to_s;
    return made;
}

#define FIRST(...) diagnose((struct plan){__VA_ARGS__}).causes[0]
#define ASSERT_CAUSES(names, ...) \
    assert_string_equal(names_in(diagnose((struct plan){__VA_ARGS__})), names)

TEST(wal_flushes_are_named_in_either_spelling)
{
    assert_string_equal(
        FIRST(.waits = {{"IO", "WALSync", 1}, {"LWLock", "WALWrite", 4}}, .cpu_sessions = 3).detail,
        "62% of database time waited for WAL flushes");
    ASSERT_CAUSES("cpu wal_flush", .waits = {{"IO", "WalSync", 2}}, .cpu_sessions = 6);
    ASSERT_CAUSES("cpu", .waits = {{"IO", "WalSync", 1.9}}, .cpu_sessions = 6.1);
}

TEST(a_light_run_is_healthy_unless_its_waits_are_long)
{
    ASSERT_CAUSES("", .waits = {{"IO", "WalSync", 0.5}}, .cpu_sessions = 1, .tps = 500,
                  .database_us = 3000);
    ASSERT_CAUSES("wal_flush", .waits = {{"IO", "WalSync", 0.5}}, .cpu_sessions = 0.1, .tps = 20,
                  .database_us = 30000);
}

TEST(few_sightings_and_other_users_waits_prove_nothing)
{
    ASSERT_CAUSES("", .waits = {{"IO", "WalSync", 0.1}}, .tps = 1, .database_us = 100000);
    ASSERT_CAUSES("", .waits = {{"IO", "WalSync", 8}}, .unanswered = true, .seconds = 6);
    ASSERT_CAUSES("", .waits = {{"Lock", "tuple", 6}}, .tps = 100, .database_us = 1000);
}

TEST(a_standby_is_named_behind_the_locks_that_it_prolongs)
{
    ASSERT_CAUSES("contention sync_replication",
                  .waits = {{"IPC", "SyncRep", 1}, {"Lock", "transactionid", 7}});
    ASSERT_CAUSES("", .waits = {{"LWLock", "SyncRep", 4}, {"Lock", "extend", 4}});
}

TEST(a_blocker_is_named_and_is_no_contention)
{
    assert_string_equal(
        FIRST(.blocked_sessions = 8, .from_s = 4, .to_s = 8).detail,
        "session 4711 (ps?ql) held a lock for 4.0 s from 0:04, and the run waited for it");
    ASSERT_CAUSES("lock_blocker", .blocked_sessions = 8);
    ASSERT_CAUSES("cpu", .blocked_sessions = 8, .from_s = 4, .to_s = 5, .cpu_sessions = 7);
    assert_string_equal(FIRST(.blocked_sessions = 8, .brief_locks = true).detail,
                        "100% of database time waited for locks of sessions outside the run");
}

TEST(retries_behind_a_blocker_are_no_contention)
{
    ASSERT_CAUSES("lock_blocker", .blocked_sessions = 8, .from_s = 4, .to_s = 8, .tps = 100,
                  .database_us = 20000, .retry_us = 20000);
    ASSERT_CAUSES("cpu contention lock_blocker", .blocked_sessions = 1, .from_s = 4, .to_s = 8,
                  .cpu_sessions = 7, .database_us = 4000, .retry_us = 4000);
}

TEST(sparse_snapshots_name_a_blocker_but_give_no_length)
{
    assert_string_equal(
        FIRST(.blocked_sessions = 4, .from_s = 4, .to_s = 8, .unanswered = true).detail,
        "session 4711 (ps?ql) held a lock that the run waited for in each snapshot from 0:05 to "
        "0:08");
    ASSERT_CAUSES("", .blocked_sessions = 4, .from_s = 4, .to_s = 5, .unanswered = true);
}

TEST(holders_without_a_process_are_told_apart)
{
    struct seen_session prepared = {.application = "prepared transaction"};
    struct seen_session slot = {.application = "east"};
    assert_string_equal(evidence_session_text(&prepared, &arena), "a prepared transaction");
    assert_string_equal(evidence_session_text(&slot, &arena), "replication slot east");
}

TEST(only_the_measured_interval_or_the_window_counts)
{
    ASSERT_CAUSES("", .blocked_sessions = 8, .to_s = WARMUP_S);
    ASSERT_CAUSES("lock_blocker", .blocked_sessions = 8, .to_s = WARMUP_S, .window = window(0, 3));
    ASSERT_CAUSES("", .blocked_sessions = 8, .from_s = 4, .to_s = 8, .window = window(8, 12));
    ASSERT_CAUSES("cpu", .cpu_sessions = 8, .scans = 1000, .rows_scanned = 50000000, .to_s = 6,
                  .window = window(6, 12));
}

TEST(retries_are_contention)
{
    assert_string_equal(FIRST(.retry_us = 8000).detail,
                        "50% of database time went to 10,000 attempts that ended in a conflict");
    ASSERT_CAUSES("", .retry_us = 2000);
    ASSERT_CAUSES("", .retry_us = 8000, .tps = 1);
}

#define WRITING .waits = {{"IO", "DataFileWrite", 4}}

TEST(checkpoints_are_blamed_on_max_wal_size_only_with_enough_wal)
{
    assert_string_equal(FIRST(WRITING, .requested = 2, .wal_bytes = 32 * MIB).detail,
                        "20 checkpoints were forced by max_wal_size = 32MB");
    assert_string_equal(FIRST(WRITING, .requested = 1, .wal_bytes = MIB).detail,
                        "10 checkpoints were requested, more than max_wal_size = 32MB explains");
    ASSERT_CAUSES("", WRITING, .timed = 1, .wal_bytes = 16 * MIB);
    ASSERT_CAUSES("", WRITING, .requested = 1, .wal_bytes = 0); // as on a standby
    ASSERT_CAUSES("", WRITING, .requested = 1, .wal_bytes = 16 * MIB, .from_s = 5, .to_s = 6);
}

TEST(an_old_snapshot_matters_only_with_dead_rows)
{
    assert_string_equal(FIRST(.cpu_sessions = 8, .snapshot_age_ns = -1, .dead_rows = 5000).detail,
                        "session 4711 (ps?ql) kept a snapshot for 10.0 s from 0:02, while public.t "
                        "grew to 60,000 dead rows beside 50,000 live ones");
    ASSERT_CAUSES("old_snapshot cpu", .cpu_sessions = 8, .snapshot_age_ns = -1, .dead_rows = 5000);
    ASSERT_CAUSES("cpu", .cpu_sessions = 8, .snapshot_age_ns = -1, .dead_rows = 500);
    ASSERT_CAUSES("cpu", .cpu_sessions = 8, .dead_rows = 5000);
    ASSERT_CAUSES("cpu", .cpu_sessions = 8, .snapshot_age_ns = 300 * NS_PER_MS, .dead_rows = 5000);
}

TEST(a_cold_cache_is_told_from_a_small_one)
{
    assert_non_null(strstr(FIRST(.waits = {{"IO", "DataFileRead", 6}}, .blocks_read = 1000).remedy,
                           "--warmup"));
    assert_non_null(
        strstr(FIRST(.waits = {{"IO", "AioIoCompletion", 6}}, .blocks_read = 9000).remedy,
               "Raise shared_buffers"));
    ASSERT_CAUSES("cpu cache", .waits = {{"IO", "DataFileRead", 1.5}}, .cpu_sessions = 6.5,
                  .blocks_read = 9000, .blocks_hit = 9000);
    ASSERT_CAUSES("cpu", .waits = {{"IO", "DataFileRead", 0.4}}, .cpu_sessions = 7.6,
                  .blocks_read = 9000, .blocks_hit = 9000);
    ASSERT_CAUSES("cpu", .cpu_sessions = 8, .blocks_read = 1000, .blocks_hit = 1000);
    ASSERT_CAUSES("cpu", .cpu_sessions = 8, .blocks_read = 9000, .blocks_hit = 900000);
}

TEST(only_scans_of_large_tables_count)
{
    assert_string_equal(FIRST(.cpu_sessions = 8, .scans = 1000, .rows_scanned = 50000000).detail,
                        "10,000 sequential scans of public.t read 50,000 rows each");
    ASSERT_CAUSES("sequential_scans", .cpu_sessions = 8, .scans = 1000, .rows_scanned = 50000000,
                  .blocks_read = 90000);
    ASSERT_CAUSES("cpu", .cpu_sessions = 8, .scans = 100000, .rows_scanned = 10000000);
    ASSERT_CAUSES("cpu", .cpu_sessions = 8, .scans = 1, .rows_scanned = 50000);
}

TEST(the_pool_is_blamed_only_for_a_queue_that_nothing_else_explains)
{
    assert_string_equal(FIRST(.waits = {{"Timeout", "PgSleep", 8}}, .queue_us = 72000).detail,
                        "90% of the latency was spent in the queue for the run's 8 connections");
    ASSERT_CAUSES("wal_flush", .waits = {{"IO", "WalSync", 8}}, .queue_us = 72000);
    ASSERT_CAUSES("", .queue_us = 900, .database_us = 100);
    ASSERT_CAUSES("", .queue_us = 72000, .stalls = true, .from_s = 4, .to_s = 8);
}

TEST(a_watched_host_confirms_or_refutes_the_hardware)
{
    assert_non_null(strstr(FIRST(.cpu_sessions = 8, .host_cores = 4, .busy_percent = 97).detail,
                           "db1 was 97% busy on 4 cores"));
    ASSERT_CAUSES("", .cpu_sessions = 8, .host_cores = 64, .busy_percent = 13);
    assert_non_null(strstr(FIRST(.cpu_sessions = 8, .host_cores = 64, .busy_percent = 3).remedy,
                           "as in a container"));
    ASSERT_CAUSES("", .waits = {{"Timeout", "PgSleep", 8}}, .host_cores = 4, .busy_percent = 50,
                  .iowait_percent = 50);

    ASSERT_CAUSES("wal_flush", .waits = {{"IO", "WalSync", 8}}, .host_cores = 4,
                  .iowait_percent = 1);
    assert_string_equal(
        FIRST(.waits = {{"IO", "DataFileWrite", 8}}, .host_cores = 4, .iowait_percent = 60).detail,
        "100% of database time waited for files, and db1 spent 60% of its CPU time waiting for its "
        "disks, at 3.00 MiB a second");
}

TEST(the_cpu_is_named_when_the_run_spends_its_time_there)
{
    assert_string_equal(
        FIRST(.cpu_sessions = 8).detail,
        "100% of database time ran on a CPU or waited for one, in 8.0 sessions on average");
    ASSERT_CAUSES("cpu", .cpu_sessions = 3, .waits = {{"Client", "ClientRead", 5}},
                  .queue_us = 72000);
    // Nearly all of each transaction is the way to a distant server.
    ASSERT_CAUSES("connection_pool", .cpu_sessions = 1, .tps = 80, .database_us = 100000,
                  .queue_us = 900000);
}

TEST(temporary_files_are_named_by_their_waits_or_their_amount)
{
    assert_string_equal(FIRST(.waits = {{"IO", "BufFileWrite", 4}}).detail,
                        "100% of database time waited for temporary files");
    assert_string_equal(FIRST(.cpu_sessions = 8, .temporary_bytes = 80 * MIB).detail,
                        "800 MiB was written to temporary files, with work_mem = 4MB");
    ASSERT_CAUSES("cpu", .cpu_sessions = 8, .temporary_bytes = 20 * MIB);
}

#define BUSY_DATABASE                                                              \
    .requested = 2, .wal_bytes = 32 * MIB, .scans = 400, .rows_scanned = 20000000, \
    .temporary_bytes = 100 * MIB, .blocks_read = 90000

TEST(other_clients_work_is_no_cause)
{
    ASSERT_CAUSES("", BUSY_DATABASE, .snapshot_age_ns = -1, .dead_rows = 5000,
                  .waits = {{"Timeout", "PgSleep", 8}},
                  .others_waits = {{"CPU", "", 8}, {"IO", "WalSync", 8}, {"Lock", "tuple", 8}});
    ASSERT_CAUSES("cpu", BUSY_DATABASE, .cpu_sessions = 8, .others_waits = {{"CPU", "", 1}});
}

TEST(the_three_largest_come_in_order)
{
    ASSERT_CAUSES("contention wal_flush sync_replication", .requested = 2, .wal_bytes = 32 * MIB,
                  .waits = {{"IPC", "SyncRep", 2}, {"IO", "WalSync", 2.5}, {"Lock", "tuple", 3.5}});
}

TEST(old_and_simulated_journals_show_only_what_the_clients_measured)
{
    ASSERT_CAUSES("", .format_1 = true, .waits = {{"Lock", "tuple", 8}}, .requested = 2,
                  .wal_bytes = 32 * MIB);
    ASSERT_CAUSES("", .simulated = true);
    ASSERT_CAUSES("connection_pool", .simulated = true, .queue_us = 72000);
}

TEST(a_queue_behind_a_pooler_asks_once_for_a_larger_pool)
{
    struct summary *summary =
        summary_of((struct plan){.queue_us = 72000, .is_behind_pooler = true});
    struct diagnosis diagnosis = diagnosis_of(summary, &arena);
    assert_string_equal(diagnosis.causes[0].name, "connection_pool");
    assert_non_null(strstr(diagnosis.causes[0].remedy, "Raise the pooler's pool size"));
    struct verdict verdict = workload_verdict(summary);
    assert_true(remedy_is_in_diagnosis(verdict_finding(&verdict, "connection_wait")->remedy));
    summary_free(summary);
}

TEST(conflicts_while_catching_up_after_an_outage_are_no_contention)
{
    struct plan plan = {.from_s = 4,
                        .to_s = 7,
                        .queue_us = 900000,
                        .retry_us = 80000,
                        .waits = {{"Lock", "tuple", 8}}};
    assert_non_null(strstr(names_in(diagnose(plan)), "contention"));
    plan.catches_up = true;
    assert_null(strstr(names_in(diagnose(plan)), "contention"));
    // Conflicts that go on without a queue are the load's own.
    plan.queue_us = plan.to_s = 0;
    assert_non_null(strstr(names_in(diagnose(plan)), "contention"));
}

// Seconds 4 to 8 are a stall if the plan says so, and a dip otherwise.
static const char *label_of(struct plan plan)
{
    double tps[RUN_S] = {1000, 1000, 1000, 1000, 400, 100, 100, 400, 1000, 1000, 1000, 1000};
    plan.from_s = 4;
    plan.to_s = plan.to_s ? plan.to_s : 8;
    struct summary *summary = summary_of(plan);
    assert_int_equal(summary->outages.stall_count, plan.stalls);
    struct slow_moment *moments;
    size_t count = diagnosis_slow_moments(summary, &(struct timeline){.seconds = RUN_S, .tps = tps},
                                          &moments, &arena);
    summary_free(summary);
    assert_in_range(count, 0, 1);
    assert_true(count == 0 || moments[0].from_ns == 4 * NS_PER_S);
    return count ? moments[0].label : "";
}

#define ASSERT_LABEL(label, ...) assert_string_equal(label_of((struct plan){__VA_ARGS__}), label)

TEST(stalls_and_dips_carry_what_their_samples_show)
{
    ASSERT_LABEL("lock, pid 4711", .stalls = true, .blocked_sessions = 8, .timed = 1);
    ASSERT_LABEL("sync standby", .stalls = true,
                 .waits = {{"IPC", "SyncRep", 1}, {"Lock", "tuple", 7}});
    ASSERT_LABEL("checkpoint", .timed = 1);
    ASSERT_LABEL("WAL flushes", .waits = {{"IO", "WalSync", 8}});
    ASSERT_LABEL("", .stalls = true, .cpu_sessions = 8);
    ASSERT_LABEL("", .blocked_sessions = 8, .to_s = 5);
    ASSERT_LABEL("", .stalls = true, .waits = {{"IO", "WalSync", 8}}, .unanswered = true);
}

TEST(a_long_run_keeps_a_bounded_number_of_episodes)
{
    struct summary *summary = summary_of(
        (struct plan){.blocked_sessions = 1, .brief_locks = true, .seconds = 300, .tps = 1});
    assert_int_equal(summary->server_events->episodes[EPISODE_BLOCKER].count, KEPT_EPISODES);
    summary_free(summary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wal_flushes_are_named_in_either_spelling),
        cmocka_unit_test(a_light_run_is_healthy_unless_its_waits_are_long),
        cmocka_unit_test(few_sightings_and_other_users_waits_prove_nothing),
        cmocka_unit_test(a_standby_is_named_behind_the_locks_that_it_prolongs),
        cmocka_unit_test(a_blocker_is_named_and_is_no_contention),
        cmocka_unit_test(holders_without_a_process_are_told_apart),
        cmocka_unit_test(retries_behind_a_blocker_are_no_contention),
        cmocka_unit_test(sparse_snapshots_name_a_blocker_but_give_no_length),
        cmocka_unit_test(only_the_measured_interval_or_the_window_counts),
        cmocka_unit_test(retries_are_contention),
        cmocka_unit_test(checkpoints_are_blamed_on_max_wal_size_only_with_enough_wal),
        cmocka_unit_test(an_old_snapshot_matters_only_with_dead_rows),
        cmocka_unit_test(a_cold_cache_is_told_from_a_small_one),
        cmocka_unit_test(only_scans_of_large_tables_count),
        cmocka_unit_test(the_pool_is_blamed_only_for_a_queue_that_nothing_else_explains),
        cmocka_unit_test(a_watched_host_confirms_or_refutes_the_hardware),
        cmocka_unit_test(the_cpu_is_named_when_the_run_spends_its_time_there),
        cmocka_unit_test(temporary_files_are_named_by_their_waits_or_their_amount),
        cmocka_unit_test(other_clients_work_is_no_cause),
        cmocka_unit_test(the_three_largest_come_in_order),
        cmocka_unit_test(old_and_simulated_journals_show_only_what_the_clients_measured),
        cmocka_unit_test(a_queue_behind_a_pooler_asks_once_for_a_larger_pool),
        cmocka_unit_test(conflicts_while_catching_up_after_an_outage_are_no_contention),
        cmocka_unit_test(stalls_and_dips_carry_what_their_samples_show),
        cmocka_unit_test(a_long_run_keeps_a_bounded_number_of_episodes),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_clear(&arena);
    return failed;
}
