#include "controller/journal/folder.h"

#include "common/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// Creates the folder and its missing parents. It returns 0, or the errno of the mkdir that failed,
// which is EEXIST if the folder itself already exists.
static int make_levels(struct folder *folder)
{
    folder->made_levels = 0;
    for (char *slash = folder->path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        int failure = mkdir(folder->path, 0777) == 0 ? 0 : errno;
        *slash = '/';
        folder->made_levels += !failure;
        if (failure && failure != EEXIST)
            return failure;
    }
    if (mkdir(folder->path, 0777) != 0)
        return errno;
    folder->made_levels++;
    return 0;
}

static bool refuse(const char *path, int failure, struct error *error)
{
    return error_set(error, "cannot use %s as the result folder: %s; choose another with --out",
                     path, strerror(failure));
}

static bool check_empty(const char *path, struct error *error)
{
    DIR *listing = opendir(path);
    if (!listing)
        return refuse(path, errno, error);
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(listing));)
        empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(listing);
    return empty || error_set(error,
                              "%s already exists and is not empty; results are never overwritten, "
                              "so choose another folder with --out",
                              path);
}

static bool claim_named(struct folder *folder, const char *path, struct error *error)
{
    if (!path[0])
        return refuse("''", ENOENT, error);
    folder->path = text_format("%s", path);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        folder->path[length - 1] = '\0';
    int failure = make_levels(folder);
    return !failure ||
           (failure == EEXIST ? check_empty(path, error) : refuse(path, failure, error));
}

static bool claim_new(struct folder *folder, struct error *error)
{
    time_t now = time(NULL);
    struct tm utc;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", gmtime_r(&now, &utc));
    folder->path = text_format("results/%s", stamp);
    int failure;
    for (int number = 2; (failure = make_levels(folder)) == EEXIST; number++) {
        free(folder->path);
        folder->path = text_format("results/%s-%d", stamp, number);
    }
    return !failure || refuse(folder->path, failure, error);
}

bool folder_claim(struct folder *folder, const char *path, struct error *error)
{
    *folder = (struct folder){0};
    if (path ? claim_named(folder, path, error) : claim_new(folder, error))
        return true;
    folder_release(folder);
    return false;
}

void folder_release(struct folder *folder)
{
    for (; folder->made_levels > 0 && rmdir(folder->path) == 0; folder->made_levels--) {
        char *slash = strrchr(folder->path, '/');
        if (slash)
            *slash = '\0';
    }
    free(folder->path);
    *folder = (struct folder){0};
}

bool folder_replace_file(const char *folder, const char *name,
                         bool (*write)(void *context, FILE *out, struct error *error),
                         void *context, struct error *error)
{
    char *path = text_format("%s/%s", folder, name);
    char *draft_path = text_format("%s/.%s.%d", folder, name, (int)getpid());
    FILE *out = fopen(draft_path, "we");
    bool written = out ? write(context, out, error) : error_set(error, "%s", strerror(errno));
    bool flushed = written && fflush(out) == 0 && !ferror(out);
    bool closed = out && fclose(out) == 0;
    if (written && (!flushed || !closed || rename(draft_path, path) != 0))
        written = error_set(error, "%s", strerror(errno));
    if (!written) {
        unlink(draft_path);
        error_wrap(error, "cannot write %s", path);
    }
    free(draft_path);
    free(path);
    return written;
}

static bool copy_stream(void *in, FILE *out, struct error *error)
{
    char block[BUFSIZ];
    while (!feof(in) && !ferror(in) && !ferror(out))
        fwrite(block, 1, fread(block, 1, sizeof block, in), out);
    return !ferror(in) || error_set(error, "cannot read the original: %s", strerror(errno));
}

bool folder_copy_file(const char *from, const char *to, const char *name, struct error *error)
{
    char *path = text_format("%s/%s", from, name);
    FILE *in = fopen(path, "rbe");
    bool done =
        in ? folder_replace_file(to, name, copy_stream, in, error)
           : errno == ENOENT || error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (in)
        fclose(in);
    free(path);
    return done;
}
