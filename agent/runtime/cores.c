#include "agent/runtime/cores.h"

#include "common/base/text.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_AFFINITY_CPUS = 8192
};

// The cgroup hierarchy that has this process's CPU controller.
struct hierarchy {
    bool is_v2;
    char *group; // as /proc/self/cgroup names it
};

static FILE *open_under(const char *folder, const char *name)
{
    char *path = text_format("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

static bool lists_cpu(const char *commas)
{
    char *padded = text_format(",%s,", commas);
    bool found = strstr(padded, ",cpu,") != NULL;
    free(padded);
    return found;
}

// Each line of /proc/self/cgroup has the form ID:CONTROLLERS:PATH. If there is both a v1 CPU
// controller and a v2 hierarchy, the v1 controller is the one in effect.
static struct hierarchy find_hierarchy(const char *root)
{
    struct hierarchy found = {0};
    FILE *file = open_under(root, "proc/self/cgroup");
    if (!file)
        return found;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (lists_cpu(controllers) || (!*controllers && !found.group))) {
            free(found.group);
            found = (struct hierarchy){!*controllers, text_format("%s", strsep(&rest, "\n"))};
        }
    }
    free(line);
    fclose(file);
    return found;
}

// Reads up to two numbers. What is missing, or "max", reads as 0.
static void read_numbers(const char *folder, const char *name, double *first, double *second)
{
    char line[64] = "";
    FILE *file = open_under(folder, name);
    if (file) {
        if (!fgets(line, sizeof(line), file))
            line[0] = '\0';
        fclose(file);
    }
    char *rest;
    *first = strtod(line, &rest);
    if (second)
        *second = strtod(rest, NULL);
}

static double quota_in(const char *folder, bool is_v2)
{
    double quota_us, period_us;
    if (is_v2) {
        read_numbers(folder, "cpu.max", &quota_us, &period_us);
    } else {
        read_numbers(folder, "cpu.cfs_quota_us", &quota_us, NULL);
        read_numbers(folder, "cpu.cfs_period_us", &period_us, NULL);
    }
    return quota_us > 0 && period_us > 0 ? quota_us / period_us : 0;
}

static double tighter(double one, double other)
{
    return one > 0 && other > 0 ? fmin(one, other) : fmax(one, other);
}

// Returns the tightest CPU quota of our cgroup and its ancestors under this mount. `mount_root` is
// the cgroup that appears at `mount_point`. In a container, that is often our own cgroup.
static double quota_under_mount(const char *root, const char *mount_point, const char *mount_root,
                                const struct hierarchy *hierarchy)
{
    size_t hidden = strcmp(mount_root, "/") == 0 ? 0 : strlen(mount_root);
    if (strncmp(hierarchy->group, mount_root, hidden) != 0)
        return 0;
    char *folder = text_format("%s%s%s", root, mount_point, hierarchy->group + hidden);
    char *below_mount = folder + strlen(root) + strlen(mount_point);
    double quota = quota_in(folder, hierarchy->is_v2);
    for (char *slash; (slash = strrchr(below_mount, '/'));) {
        *slash = '\0';
        quota = tighter(quota, quota_in(folder, hierarchy->is_v2));
    }
    free(folder);
    return quota;
}

// Returns the CPU quota under the mount that this line of /proc/self/mountinfo describes, or 0 if
// there is none. The line's fields are: ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE
// SUPER_OPTIONS
static double quota_of_mount_line(const char *root, char *line, const struct hierarchy *hierarchy)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return 0;
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    const char *options = strsep(&tail, "\n");
    bool matches = hierarchy->is_v2 ? strcmp(type, "cgroup2") == 0
                                    : strcmp(type, "cgroup") == 0 && options && lists_cpu(options);
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    const char *mount_root = strsep(&line, " ");
    const char *mount_point = strsep(&line, " ");
    return matches && mount_point ? quota_under_mount(root, mount_point, mount_root, hierarchy) : 0;
}

double cores_quota(const char *root)
{
    struct hierarchy hierarchy = find_hierarchy(root);
    FILE *mounts = hierarchy.group ? open_under(root, "proc/self/mountinfo") : NULL;
    double quota = 0;
    if (mounts) {
        char *line = NULL;
        for (size_t capacity = 0; getline(&line, &capacity, mounts) > 0;)
            quota = tighter(quota, quota_of_mount_line(root, line, &hierarchy));
        free(line);
        fclose(mounts);
    }
    free(hierarchy.group);
    return quota;
}

unsigned cores_usable(void)
{
    cpu_set_t mask[MAX_AFFINITY_CPUS / CPU_SETSIZE];
    int allowed =
        sched_getaffinity(0, sizeof(mask), mask) == 0 ? CPU_COUNT_S(sizeof(mask), mask) : 1;
    return (unsigned)ceil(tighter(allowed, cores_quota("")));
}
