#include "controller/report/files.h"

#include "controller/journal/draft.h"
#include "controller/report/output.h"
#include "controller/report/result_json.h"
#include "controller/report/series.h"

#include <pthread.h>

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

struct job {
    const struct derived_file *file;
    const struct summary *summary;
    const char *folder;
    pthread_t thread;
    bool on_thread;
    bool written;
    struct error error;
};

static bool write_file(struct job *job)
{
    struct draft draft;
    if (!draft_open(&draft, job->folder, job->file->name, &job->error))
        return false;
    if (job->file->write(job->summary, job->folder, draft.out, &job->error))
        return draft_publish(&draft, &job->error);
    draft_discard(&draft);
    return error_wrap(&job->error, "cannot write %s/%s", job->folder, job->file->name);
}

static void *run_job(void *context)
{
    struct job *job = context;
    job->written = write_file(job);
    return NULL;
}

bool files_write(const struct summary *summary, const char *folder, struct error *error)
{
    struct job jobs[ARRAY_LENGTH(derived_files)];
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        struct job *job = &jobs[i];
        *job = (struct job){.file = &derived_files[i], .summary = summary, .folder = folder};
        // result.json goes first and alone, so that it gets what room a filling disk has left.
        job->on_thread = i > 0 && pthread_create(&job->thread, NULL, run_job, job) == 0;
        if (!job->on_thread)
            run_job(job);
    }
    bool written = true;
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        if (jobs[i].on_thread)
            pthread_join(jobs[i].thread, NULL);
        if (written && !jobs[i].written)
            error_set(error, "%s; `orderstorm report --out` rebuilds the files in another folder",
                      jobs[i].error.message);
        written &= jobs[i].written;
    }
    return written;
}
