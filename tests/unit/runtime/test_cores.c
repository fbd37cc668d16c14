#include "agent/runtime/cores.h"
#include "common/base/text.h"
#include "tests/unit/testing.h"

#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>

struct file {
    const char *path;
    const char *text;
};

static void write_file(const char *root, struct file file)
{
    char *path = text_format("%s/%s", root, file.path);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *out = fopen(path, "w");
    fputs(file.text, out);
    fclose(out);
    free(path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

// `files` ends with {0}.
static double quota_with(const struct file *files)
{
    char root[] = "/tmp/orderstorm-cores-XXXXXX";
    assert_non_null(mkdtemp(root));
    for (; files->path; files++)
        write_file(root, *files);
    double quota = cores_quota(root);
    nftw(root, remove_entry, 8, FTW_DEPTH);
    return quota;
}

TEST(the_tightest_quota_above_the_process_counts)
{
    assert_true(
        1.5 == quota_with((struct file[]){
                   {"proc/self/cgroup", "0::/pod/app\n"},
                   {"proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"},
                   {"sys/fs/cgroup/pod/cpu.max", "150000 100000\n"},
                   {"sys/fs/cgroup/pod/app/cpu.max", "max 100000\n"},
                   {0}}));
    assert_true(3 == quota_with((struct file[]){
                         {"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/job\n"},
                         {"proc/self/mountinfo",
                          "31 24 0:27 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"},
                         {"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "300000\n"},
                         {"sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n"},
                         {0}}));
    assert_true(0 == quota_with((struct file[]){{0}}));
}

TEST(the_affinity_mask_counts)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(cores_usable(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_above_the_process_counts),
        cmocka_unit_test(the_affinity_mask_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
