#include "agent/link/host_counters.h"

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LINE_BYTES = 512,
    SECTOR_BYTES = 512, // the unit of /proc/diskstats, whatever the device's real sector size
};

// The columns of /proc/stat after "cpu". The two for guests' time are left out, because the first
// two columns already include it.
enum cpu_column {
    CPU_USER,
    CPU_NICE,
    CPU_SYSTEM,
    CPU_IDLE,
    CPU_IOWAIT,
    CPU_IRQ,
    CPU_SOFTIRQ,
    CPU_STEAL,
    CPU_COLUMNS,
};

// The columns of /proc/diskstats after the device's name.
enum disk_column {
    DISK_SECTORS_READ = 2,
    DISK_SECTORS_WRITTEN = 6,
    DISK_COLUMNS,
};

static void read_columns(char *text, uint64_t *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        columns[i] = strtoull(text, &text, 10);
}

static void read_cpu(FILE *file, Pb__HostSample *sample)
{
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, file) && strncmp(line, "cpu", strlen("cpu")) == 0) {
        char *rest = line + strlen("cpu");
        if (isdigit((unsigned char)*rest)) {
            sample->cores++;
            continue;
        }
        uint64_t ticks[CPU_COLUMNS];
        read_columns(rest, ticks, CPU_COLUMNS);
        sample->busy_ticks = ticks[CPU_USER] + ticks[CPU_NICE] + ticks[CPU_SYSTEM] +
                             ticks[CPU_IRQ] + ticks[CPU_SOFTIRQ] + ticks[CPU_STEAL];
        sample->iowait_ticks = ticks[CPU_IOWAIT];
        sample->idle_ticks = ticks[CPU_IDLE];
    }
}

// Only whole physical devices are counted. Partitions, RAID arrays and logical volumes would count
// the same traffic again.
static bool is_whole_device(const char *name)
{
    char *path = text_format("/sys/block/%s/device", name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

static void read_disks(FILE *file, Pb__HostSample *sample)
{
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, file)) {
        char *rest = line + strspn(line, " 0123456789"), *name = strsep(&rest, " ");
        if (!rest || !is_whole_device(name))
            continue;
        uint64_t columns[DISK_COLUMNS];
        read_columns(rest, columns, DISK_COLUMNS);
        sample->disks++;
        sample->disk_read_bytes += columns[DISK_SECTORS_READ] * SECTOR_BYTES;
        sample->disk_write_bytes += columns[DISK_SECTORS_WRITTEN] * SECTOR_BYTES;
    }
}

bool host_counters_read(Pb__HostSample *sample, struct error *error)
{
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return error_set(error, "cannot read /proc/stat: %s; mount /proc there", strerror(errno));
    sample->at_ns = clock_now_ns();
    read_cpu(file, sample);
    fclose(file);
    file = fopen("/proc/diskstats", "re");
    if (file) {
        read_disks(file, sample);
        fclose(file);
    }
    return true;
}
