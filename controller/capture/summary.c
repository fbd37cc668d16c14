// Says what a capture kept, and what it left out.
#include "controller/capture/capture.h"

#include "common/base/clock.h"
#include "controller/render/document.h"

#include <math.h>

// If more virtual transaction ids than this passed for each logged transaction, the log is only a
// sample. The limit is above 2 because the extended protocol may use a second transaction to
// prepare a statement.
#define MOST_IDS_PER_TRANSACTION 2.5

enum {
    SCRIPTS_IN_VIEW = 10
};

static const char *const omission_words[OMISSIONS] = {
    [OMITTED_RARE] = "too rare",
    [OMITTED_CUT] = "cut short by the log",
    [OMITTED_FAILED] = "failed",
    [OMITTED_DDL] = "DDL, TRUNCATE or maintenance",
    [OMITTED_COPY] = "COPY",
    [OMITTED_CURSOR] = "cursors",
    [OMITTED_PASSWORD] = "may hold a password",
    [OMITTED_PARAMETERS] = "parameters truncated or missing",
    [OMITTED_LONG] = "too long for a script",
    [OMITTED_WRITING] = "may write (--read-only)",
    [OMITTED_OTHER] = "other SQL, such as DO or EXECUTE",
};

// The percentage is rounded down to one decimal, so that 100% really means all.
static double percent(uint64_t part, uint64_t whole)
{
    return floor(1000 * (double)part / fmax((double)whole, 1)) / 10;
}

static void add_scripts(struct document *document, const struct capture *capture)
{
    struct table *table = document_table(
        document, (const char *[]){"Script", ">transactions", ">share", ">rows", NULL});
    bool is_sampled = false;
    for (size_t i = 0; i < capture->script_count; i++) {
        const struct shape *shape = capture->shapes[i];
        is_sampled |= shape->halvings > 0;
        if (i >= SCRIPTS_IN_VIEW)
            continue;
        table_cell(table, "%s", shape->name);
        table_count(table, shape->count.transactions);
        table_cell(table, "%.1f%%", percent(shape->count.transactions, capture->kept.transactions));
        table_count(table, shape->row_count);
    }
    if (capture->script_count > SCRIPTS_IN_VIEW)
        document_note(document, "workload.ini lists the other %zu scripts.",
                      capture->script_count - SCRIPTS_IN_VIEW);
    if (is_sampled)
        document_note(document, "The rows are a random sample, to bound the memory. The weights "
                                "and the rate count every transaction.");
}

static void add_omissions(struct document *document, const struct capture *capture)
{
    struct table *table = NULL;
    for (enum omission omission = KEPT + 1; omission < OMISSIONS; omission++) {
        const struct capture_count *count = &capture->omitted[omission];
        if (count->transactions + count->statements == 0)
            continue;
        table = table ? table
                      : document_table(document, (const char *[]){"Left out", ">transactions",
                                                                  ">statements", NULL});
        table_cell(table, "%s", omission_words[omission]);
        table_count(table, count->transactions);
        table_count(table, count->statements);
    }
}

static void add_warnings(struct document *document, const struct capture *capture,
                         const struct log_reader *reader)
{
    if (capture->untimed_statements == 0 && capture->shortest_ms >= 1)
        document_banner(document, TONE_CAUTION, "Warning:",
                        "no statement in the log took under %.0f ms. A log of slow statements only "
                        "is no sample of the "
                        "traffic; log again with log_min_duration_statement = 0.",
                        floor(capture->shortest_ms));
    else if ((double)capture->passed_ids > MOST_IDS_PER_TRANSACTION * (double)capture->logged_ids)
        document_banner(document, TONE_CAUTION, "Warning:",
                        "the log seems to hold only about 1 in %.0f of its sessions' transactions, "
                        "and the rate is that of "
                        "those. With log_transaction_sample_rate, divide each rate in workload.ini "
                        "by that setting, and shorten the duration to match. With "
                        "log_statement = mod, the reads are missing.",
                        (double)capture->passed_ids / (double)capture->logged_ids);
    if (reader->damaged_lines > 0)
        document_banner(document, TONE_CAUTION, "Warning:", "%s damaged or cut line%s skipped.",
                        text_count(reader->damaged_lines).text,
                        reader->damaged_lines == 1 ? " was" : "s were");
}

void capture_write_summary(const struct capture *capture, const struct log_reader *reader,
                           const char *folder, FILE *out)
{
    struct document document = {0};
    uint64_t transactions = capture->kept.transactions,
             statements = capture->statements - capture->session_commands;
    for (enum omission omission = 0; omission < OMISSIONS; omission++)
        transactions += capture->omitted[omission].transactions;
    document_paragraph(
        &document,
        "Kept %.1f%% of %s transactions and %.1f%% of %s statements, as %zu script%s in %zu "
        "group%s. "
        "The log covers %s, in which those ran at %s a second.",
        percent(capture->kept.transactions, transactions), text_count(transactions).text,
        percent(capture->kept.statements, statements), text_count(statements).text,
        capture->script_count, text_plural(capture->script_count), capture->group_count,
        text_plural(capture->group_count),
        text_duration(llround(fmin(capture_seconds(capture), 1e9)) * NS_PER_S).text,
        text_tps((double)capture->kept.transactions / capture_seconds(capture)).text);
    add_warnings(&document, capture, reader);
    if (folder)
        add_scripts(&document, capture);
    add_omissions(&document, capture);
    if (capture->session_commands > 0)
        document_note(&document,
                      "Those counts leave out %s session command%s, such as SET. The groups keep "
                      "the sessions' settings.",
                      text_count(capture->session_commands).text,
                      text_plural(capture->session_commands));
    if (capture->limiting_script)
        document_paragraph(&document,
                           "Scripts that insert use each row once, and the rows of %s limit a run "
                           "to %s. Start each run "
                           "from a copy of the database as it was when the log began.",
                           capture->limiting_script->name,
                           text_duration(capture->duration_s * NS_PER_S).text);
    if (capture->rate_factor < 1)
        document_paragraph(&document,
                           "Those rows would not last one second at the observed rate, so "
                           "workload.ini has %.1f%% of it. Capture a longer log for the full rate.",
                           floor(1000 * capture->rate_factor) / 10);
    if (folder)
        document_paragraph(&document,
                           "The files in %s/data hold real values from the log, so only you may "
                           "read them. The workload is %s/workload.ini.",
                           folder, folder);
    document_write(&document, DOCUMENT_TEXT, out);
    document_fini(&document);
}
