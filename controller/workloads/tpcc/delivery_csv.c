#include "controller/workloads/tpcc/delivery_csv.h"

#include "common/base/memory.h"
#include "common/tpcc/tpcc.h"
#include "controller/journal/result_values.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct delivery_csv {
    char *path;
    FILE *file;
    int64_t started_at_unix_ns;
    bool simulated;
    int failure; // the errno of the first failed write
};

static bool check(struct delivery_csv *log, bool succeeded, struct error *error)
{
    if (!succeeded && !log->failure)
        log->failure = errno;
    return !log->failure ||
           error_set(error, "cannot write %s: %s; make room there, or choose another --out",
                     log->path, strerror(log->failure));
}

struct delivery_csv *delivery_csv_create(const char *folder, const Pb__Header *header,
                                         struct error *error)
{
    struct delivery_csv *log = memory_new(1, sizeof *log);
    log->path = text_format("%s/" DELIVERY_FILE, folder);
    log->file = fopen(log->path, "wxe");
    if (!log->file) {
        check(log, false, error);
        free(log->path);
        free(log);
        return NULL;
    }
    log->started_at_unix_ns = header->started_at_unix_ns;
    log->simulated = header->workload->simulated;
    fputs("queued_at,completed_at,w_id,carrier_id", log->file);
    for (int d_id = 1; d_id <= TPCC_DISTRICTS; d_id++)
        fprintf(log->file, ",o_id_%d", d_id);
    fputs(",skipped_districts,simulated\n", log->file);
    return log;
}

static void write_time(const struct delivery_csv *log, int64_t at_ns)
{
    int64_t unix_ns = (int64_t)((uint64_t)log->started_at_unix_ns + (uint64_t)at_ns);
    fprintf(log->file, "%s,", timestamp_text(unix_ns).text);
}

static void write_entry(const struct delivery_csv *log, const Pb__DeliveryEntry *entry)
{
    write_time(log, entry->queued_at_ns);
    write_time(log, entry->completed_at_ns);
    fprintf(log->file, "%u,%u,", entry->w_id, entry->carrier_id);
    int skipped = 0;
    for (size_t district = 0; district < TPCC_DISTRICTS; district++) {
        if (district < entry->n_o_ids && entry->o_ids[district])
            fprintf(log->file, "%u", entry->o_ids[district]);
        else
            skipped++;
        fputc(',', log->file);
    }
    fprintf(log->file, "%d,%s\n", skipped, log->simulated ? "true" : "false");
}

bool delivery_csv_append(struct delivery_csv *log, const Pb__DeliveryEntries *deliveries,
                         struct error *error)
{
    for (size_t i = 0; i < deliveries->n_entries && !log->failure; i++)
        write_entry(log, deliveries->entries[i]);
    return check(log, fflush(log->file) == 0 && !ferror(log->file), error);
}

bool delivery_csv_close(struct delivery_csv *log, struct error *error)
{
    if (!log)
        return true;
    bool whole = check(log, fflush(log->file) == 0 && fdatasync(fileno(log->file)) == 0, error);
    fclose(log->file);
    free(log->path);
    free(log);
    return whole;
}
