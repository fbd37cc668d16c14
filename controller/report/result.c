#include "controller/report/result.h"

#include "common/base/text.h"
#include "controller/journal/folder.h"
#include "controller/journal/journal.h"
#include "controller/report/files.h"

#include <stdlib.h>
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
    // Creating the journal settles a race for the folder, and shows that it can be written.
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

const char *result_path(const struct result *result)
{
    return result->folder.path;
}

bool result_append(struct result *result, const Pb__Record *record, struct error *error)
{
    return summary_add(result->summary, record, error) &&
           journal_append(result->journal, record, error);
}

bool result_finish(struct result *result, struct error *error)
{
    if (!result->summary->header)
        return error_set(error, "there is nothing to report: the run never started");
    summary_merge_outages(result->summary);
    bool logged = journal_close(result->journal, error);
    result->journal = NULL;
    struct error consequence;
    return files_write(result->summary, result->folder.path, logged ? error : &consequence) &&
           logged;
}

const struct summary *result_summary(const struct result *result)
{
    return result->summary;
}

void result_free(struct result *result)
{
    if (!result)
        return;
    struct error ignored;
    journal_close(result->journal, &ignored);
    if (!result->summary->header)
        unlink(result->journal_path);
    folder_release(&result->folder);
    summary_free(result->summary);
    free(result->journal_path);
    free(result);
}
