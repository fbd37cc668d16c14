#include "common/base/process.h"

#include "common/base/clock.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void process_fill_standard_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

double process_cpu_s(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + clock_seconds(used.tv_nsec);
}

// This reads /proc, because getrusage's peak also includes the program that ran in this process
// before exec.
uint64_t process_peak_rss_bytes(void)
{
    static const char label[] = "VmHWM:";
    uint64_t kib = 0;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    for (char line[256]; kib == 0 && fgets(line, sizeof line, status);) {
        if (strncmp(line, label, strlen(label)) == 0)
            kib = strtoull(line + strlen(label), NULL, 10);
    }
    fclose(status);
    return kib * 1024;
}

char *process_program_folder(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    if (!path)
        return text_format(".");
    *strrchr(path, '/') = '\0';
    return path;
}

char *process_find_on_path(const char *name)
{
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/usr/bin:/bin"; *at; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        char *path = text_format("%.*s/%s", length, at, name);
        struct stat file;
        if (length > 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode) && !access(path, X_OK))
            return path;
        free(path);
        at += length;
    }
    return NULL;
}

char *process_make_temporary_folder(const char *parent, const char *name, struct error *error)
{
    char *folder = text_format("%s/%s", parent, name);
    if (mkdtemp(folder))
        return folder;
    error_set(error, "cannot make a folder in %s: %s; set TMPDIR to one that you can write", parent,
              strerror(errno));
    free(folder);
    return NULL;
}

// This runs between fork and exec. The parent has threads, so only async-signal-safe calls are
// allowed.
static bool set_standard_descriptors(const struct child_plan *plan)
{
    int sources[] = {plan->input_fd, plan->output_fd, plan->error_fd};
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        int source = sources[fd] ? sources[fd] : open("/dev/null", O_RDWR | O_CLOEXEC);
        sources[fd] = fcntl(source, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (dup2(sources[fd], fd) < 0)
            return false;
    }
    // Our own descriptors are already close-on-exec. This covers those that we inherited.
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    return true;
}

// Sets up the forked child, and executes the program. It returns only on failure, with errno set.
static void become_child(const struct child_plan *plan, const char *program, pid_t parent)
{
    if (setpgid(0, 0) != 0 || !set_standard_descriptors(plan))
        return;
    if (plan->switch_user && (setgroups(0, NULL) || setgid(plan->gid) || setuid(plan->uid)))
        return;
    if (plan->folder && chdir(plan->folder) != 0)
        return;
    // This must come after setuid, which clears the parent-death signal.
    if (plan->parent_death_signal &&
        (prctl(PR_SET_PDEATHSIG, plan->parent_death_signal) != 0 || getppid() != parent))
        return;
    // Ignoring SIGINT for a moment discards a Ctrl-C that arrived before we left the parent's
    // process group.
    signal(SIGINT, SIG_IGN);
    for (int signal_number = 1; signal_number < NSIG; signal_number++)
        signal(signal_number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(program, (char *const *)plan->argv);
}

// Returns 0 once the child has executed the program, or else the errno of the step that failed.
static int fork_and_exec(const struct child_plan *plan, const char *program, pid_t *pid)
{
    int failure_pipe[2];
    if (pipe2(failure_pipe, O_CLOEXEC) != 0)
        return errno;
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        become_child(plan, program, parent);
        int cause = errno;
        _exit(write(failure_pipe[1], &cause, sizeof cause) < 0 ? 126 : 127);
    }
    int failure = child < 0 ? errno : 0;
    close(failure_pipe[1]);
    while (child > 0 && read(failure_pipe[0], &failure, sizeof failure) < 0 && errno == EINTR) {
    }
    close(failure_pipe[0]);
    if (child > 0 && failure)
        waitpid(child, NULL, 0);
    if (!failure)
        *pid = child;
    return failure;
}

bool child_start(const struct child_plan *plan, pid_t *pid, struct error *error)
{
    const char *name = plan->argv[0];
    char *program = strchr(name, '/') ? text_format("%s", name) : process_find_on_path(name);
    if (!program)
        return error_set(error, "cannot start %s: it is not on PATH; install it", name);
    int failure = fork_and_exec(plan, program, pid);
    free(program);
    return !failure || error_set(error, "cannot start %s: %s", name, strerror(failure));
}

bool child_start_shell(const char *text, int output_fd, int error_fd, pid_t *pid,
                       struct error *error)
{
    int input_fd = memfd_create("command", MFD_CLOEXEC);
    struct child_plan plan = {
        .argv = (const char *const[]){"/bin/sh", "-c", "eval \"$(command -p cat)\"", NULL},
        .input_fd = input_fd,
        .output_fd = output_fd,
        .error_fd = error_fd,
        .parent_death_signal = SIGKILL,
    };
    bool started = input_fd >= 0 && pwrite(input_fd, text, strlen(text), 0) == (ssize_t)strlen(text)
                       ? child_start(&plan, pid, error)
                       : error_set(error, "cannot hand it to the shell: %s", strerror(errno));
    if (input_fd >= 0)
        close(input_fd);
    return started;
}

bool child_wait(pid_t pid, int64_t deadline_ns, int *wait_status)
{
    for (int64_t pause_ns = NS_PER_MS / 4;; pause_ns += pause_ns < 10 * NS_PER_MS ? pause_ns : 0) {
        int status = 0;
        pid_t ended = waitpid(pid, &status, WNOHANG);
        if (ended == pid || (ended < 0 && errno == ECHILD)) {
            if (wait_status)
                *wait_status = status;
            return true;
        }
        int64_t now_ns = clock_now_ns();
        if (now_ns >= deadline_ns)
            return false;
        clock_sleep_until(now_ns + pause_ns < deadline_ns ? now_ns + pause_ns : deadline_ns);
    }
}

void child_stop(pid_t pid, int signal_number, int64_t deadline_ns)
{
    // kill() would take an ID of 0 or less for a whole process group, perhaps our own.
    if (pid <= 0)
        return;
    kill(pid, signal_number);
    if (child_wait(pid, deadline_ns, NULL))
        return;
    kill(-pid, SIGKILL);
    child_wait(pid, clock_now_ns() + 5 * NS_PER_S, NULL);
}
