#include "controller/report/files.h"

#include "common/text.h"
#include "controller/report/html/html.h"
#include "controller/report/result_json.h"
#include "controller/report/series.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    {"report.html", html_write_report},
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

static bool refuse(struct job *job)
{
    return error_set(&job->error,
                     "%s; `orderstorm report --out` rebuilds the files in another folder",
                     strerror(errno));
}

static bool write_draft(struct job *job, const char *draft)
{
    FILE *out = fopen(draft, "we");
    if (!out)
        return refuse(job);
    bool written = job->file->write(job->summary, job->folder, out, &job->error) &&
                   ((fflush(out) == 0 && !ferror(out)) || refuse(job));
    return fclose(out) == 0 ? written : written && refuse(job);
}

static void *run_job(void *context)
{
    struct job *job = context;
    char *path = text_format("%s/%s", job->folder, job->file->name);
    char *draft = text_format("%s/.%s.%d", job->folder, job->file->name, (int)getpid());
    job->written = write_draft(job, draft) && (rename(draft, path) == 0 || refuse(job));
    if (!job->written) {
        unlink(draft);
        error_wrap(&job->error, "cannot write %s", path);
    }
    free(draft);
    free(path);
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
            *error = jobs[i].error;
        written &= jobs[i].written;
    }
    return written;
}
