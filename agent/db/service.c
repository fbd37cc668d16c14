#include "agent/db/service.h"

#include "agent/db/libpq_paths.h"
#include "common/base/text.h"

#include <ctype.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum search {
    SERVICE_ABSENT,
    SERVICE_READ,
    SERVICE_MALFORMED,
};

static char *trim(char *line)
{
    for (size_t length = strlen(line); length && isspace((unsigned char)line[length - 1]);)
        line[--length] = '\0';
    while (isspace((unsigned char)*line))
        line++;
    return line;
}

static bool opens_section(const char *line, const char *name)
{
    return strncmp(line + 1, name, strlen(name)) == 0 && line[1 + strlen(name)] == ']';
}

static bool take_line(const struct service_reader *reader, char *line)
{
    const char *keyword = strsep(&line, "=");
    return line && reader->take(reader->context, keyword, line);
}

static enum search search_file(const struct service_reader *reader, const char *path,
                               const char *name, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return SERVICE_ABSENT;
    enum search search = SERVICE_ABSENT;
    char *buffer = NULL;
    size_t capacity = 0;
    for (size_t number = 1; getline(&buffer, &capacity, file) > 0; number++) {
        char *line = trim(buffer);
        if (*line == '[') {
            if (search == SERVICE_READ)
                break;
            search = opens_section(line, name) ? SERVICE_READ : SERVICE_ABSENT;
        } else if (search == SERVICE_READ && *line && *line != '#' && !take_line(reader, line)) {
            error_set(error,
                      "line %zu of the service file %s is not KEYWORD=VALUE with one of "
                      "libpq's keywords",
                      number, path);
            search = SERVICE_MALFORMED;
            break;
        }
    }
    free(buffer);
    fclose(file);
    return search;
}

static char *default_user_file(void)
{
    const char *home = getenv("HOME");
    struct passwd entry, *found = NULL;
    char buffer[1024];
    if (!home || !*home) {
        getpwuid_r(geteuid(), &entry, buffer, sizeof(buffer), &found);
        home = found ? found->pw_dir : "";
    }
    return text_format("%s/.pg_service.conf", home);
}

bool service_read(const struct service_reader *reader, const char *name, struct error *error)
{
    char *user_file =
        reader->user_file ? text_format("%s", reader->user_file) : default_user_file();
    char *system_file = text_format(
        "%s/pg_service.conf", reader->system_folder ? reader->system_folder : LIBPQ_SYSCONFDIR);

    enum search search = search_file(reader, user_file, name, error);
    if (search == SERVICE_ABSENT)
        search = search_file(reader, system_file, name, error);
    if (search == SERVICE_ABSENT)
        error_set(error,
                  "the service \"%s\" is in neither %s nor %s; each agent reads its own "
                  "service files",
                  name, user_file, system_file);
    free(user_file);
    free(system_file);
    return search == SERVICE_READ;
}
