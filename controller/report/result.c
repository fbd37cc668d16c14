#include "controller/report/result.h"

#include "common/base/message.h"
#include "common/base/text.h"
#include "common/script/passwords.h"
#include "controller/journal/folder.h"
#include "controller/journal/journal.h"
#include "controller/report/output.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct result {
    struct folder folder;
    char *journal_path;
    struct journal_writer *journal;
    struct summary *summary;
};

struct result *result_create(const char *path, struct error *error)
{
    struct folder folder;
    if (!folder_claim(&folder, path, error))
        return NULL;
    // If two processes choose the same folder, only one can create the journal. Creating it also
    // shows that the folder is writable.
    char *journal_path = text_format("%s/" JOURNAL_FILE, folder.path);
    struct journal_writer *journal = journal_create(journal_path, error);
    if (!journal) {
        free(journal_path);
        folder_release(&folder);
        return NULL;
    }
    struct result *result = memory_new(1, sizeof *result);
    *result = (struct result){folder, journal_path, journal, summary_new()};
    return result;
}

struct result *result_create_unstored(void)
{
    struct result *result = memory_new(1, sizeof *result);
    result->summary = summary_new();
    return result;
}

const char *result_path(const struct result *result)
{
    return result->folder.path;
}

static void hide_in_values(Pb__Setting **settings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_hide_passwords(settings[i]->value);
}

static void hide_in_scripts(Pb__ScriptSettings *settings)
{
    hide_in_values(settings->defines, settings->n_defines);
    for (size_t i = 0; i < settings->n_data; i++)
        text_hide_passwords(settings->data[i]->source);
    for (size_t i = 0; i < settings->n_scripts; i++) {
        char *hidden = script_text_without_passwords(settings->scripts[i]);
        free(settings->scripts[i]->text.data);
        settings->scripts[i]->text = (ProtobufCBinaryData){strlen(hidden), (uint8_t *)hidden};
    }
}

// Hides the passwords in the header's texts. A user can put a connection string into any of them,
// as in --tag db="$DB".
static void hide_passwords(Pb__Header *header)
{
    text_hide_passwords(header->command);
    text_hide_passwords(header->label);
    hide_in_values(header->tags, header->n_tags);
    hide_in_values(header->settings, header->n_settings);
    for (size_t i = 0; i <= header->n_groups; i++) {
        Pb__ScriptSettings *script =
            (i < header->n_groups ? header->groups[i]->workload : header->workload)->script;
        if (script)
            hide_in_scripts(script);
    }
}

bool result_append(struct result *result, const Pb__Record *record, struct error *error)
{
    Pb__Record *copy =
        record->kind_case == PB__RECORD__KIND_HEADER ? message_clone(&record->base) : NULL;
    if (copy) {
        hide_passwords(copy->header);
        record = copy;
    }
    bool ok = summary_add(result->summary, record, error) &&
              (!result->journal_path || journal_append(result->journal, record, error));
    message_free(copy);
    return ok;
}

struct derived_file {
    const char *name;
    bool (*write)(const struct summary *summary, const char *folder, FILE *out,
                  struct error *error);
};

static bool write_json(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error)
{
    (void)folder;
    (void)error;
    result_json_write(summary, NULL, out);
    return true;
}

static const struct derived_file derived_files[] = {
    {"result.json", write_json},
    {"report.html", output_write_page},
    {"intervals.csv", series_write_csv},
    {"latency.hlog", series_write_hlog},
};

struct file_writer {
    const struct derived_file *file;
    const struct summary *summary;
    const char *folder;
    pthread_t thread;
    bool on_thread;
    bool written;
    struct error error;
};

static bool fill_file(void *context, FILE *out, struct error *error)
{
    const struct file_writer *writer = context;
    return writer->file->write(writer->summary, writer->folder, out, error);
}

static void *write_file(void *context)
{
    struct file_writer *writer = context;
    writer->written =
        folder_replace_file(writer->folder, writer->file->name, fill_file, writer, &writer->error);
    return NULL;
}

bool result_write_files(const struct summary *summary, const char *folder, struct error *error)
{
    struct file_writer writers[ARRAY_LENGTH(derived_files)];
    for (size_t i = 0; i < ARRAY_LENGTH(writers); i++) {
        struct file_writer *writer = &writers[i];
        *writer =
            (struct file_writer){.file = &derived_files[i], .summary = summary, .folder = folder};
        // result.json is written first, before any thread starts, so that it gets the remaining
        // space if the disk is nearly full.
        writer->on_thread = i > 0 && pthread_create(&writer->thread, NULL, write_file, writer) == 0;
        if (!writer->on_thread)
            write_file(writer);
    }
    bool written = true;
    for (size_t i = 0; i < ARRAY_LENGTH(writers); i++) {
        if (writers[i].on_thread)
            pthread_join(writers[i].thread, NULL);
        if (written && !writers[i].written)
            error_set(error, "%s; `orderstorm report --out` rebuilds the files in another folder",
                      writers[i].error.message);
        written &= writers[i].written;
    }
    return written;
}

struct journal_closer {
    struct journal_writer *journal;
    bool is_whole;
    struct error error;
};

static void *close_journal(void *context)
{
    struct journal_closer *closer = context;
    closer->is_whole = journal_close(closer->journal, &closer->error);
    return NULL;
}

bool result_finish(struct result *result, struct error *error)
{
    if (!result->summary->header)
        return error_set(error, "there is nothing to report: the run never started");
    summary_conclude(result->summary);
    if (!result->journal_path)
        return true;
    // Closing the journal waits for the disk, so it happens on a thread while the reports are
    // written.
    struct journal_closer closer = {.journal = result->journal};
    result->journal = NULL;
    pthread_t thread;
    bool on_thread = pthread_create(&thread, NULL, close_journal, &closer) == 0;
    if (!on_thread)
        close_journal(&closer);
    bool written = result_write_files(result->summary, result->folder.path, error);
    if (on_thread)
        pthread_join(thread, NULL);
    // Report the journal's error, because any failure to write the reports follows from it.
    if (!closer.is_whole)
        *error = closer.error;
    return written && closer.is_whole;
}

const struct summary *result_summary(const struct result *result)
{
    return result->summary;
}

void result_free(struct result *result)
{
    if (!result)
        return;
    journal_close(result->journal, &(struct error){0});
    if (result->journal_path && !result->summary->header)
        unlink(result->journal_path);
    if (result->journal_path)
        folder_release(&result->folder);
    summary_free(result->summary);
    free(result->journal_path);
    free(result);
}
