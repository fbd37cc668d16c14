#include "controller/launch/child.h"

#include "common/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READ_BYTES = 1 << 16 // the default capacity of a pipe
};

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

bool child_open(struct child *child, const char *const *argv, struct error *error)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    *child = (struct child){0};
    bool ok = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0;
    if (!ok)
        error_set(error, "cannot make a pipe: %s; raise 'ulimit -n'", strerror(errno));
    struct child_plan plan = {
        .argv = argv,
        .input_fd = input[0],
        .output_fd = output[1],
        .error_fd = output[1],
        .parent_death_signal = SIGTERM,
    };
    ok = ok && child_start(&plan, &child->pid, error);
    close_fd(&input[0]);
    close_fd(&output[1]);
    child->input_fd = input[1];
    child->output_fd = output[0];
    if (ok) {
        fcntl(child->input_fd, F_SETFL, O_NONBLOCK);
        fcntl(child->output_fd, F_SETFL, O_NONBLOCK);
    } else {
        close_fd(&child->input_fd);
        close_fd(&child->output_fd);
    }
    return ok;
}

void child_feed(struct child *child, const void *bytes, size_t count)
{
    child->unsent = bytes;
    child->unsent_bytes = count;
}

void child_poll_fds(const struct child *child, struct pollfd fds[CHILD_POLL_FDS])
{
    bool has_input = child->pid && child->unsent_bytes > 0;
    fds[0] = (struct pollfd){.fd = has_input ? child->input_fd : -1, .events = POLLOUT};
    fds[1] = (struct pollfd){.fd = child->pid ? child->output_fd : -1, .events = POLLIN};
}

static void end_line(struct child *child, void (*on_line)(void *context, char *line), void *context)
{
    child->line[child->line_bytes] = '\0';
    child->line_bytes = 0;
    if (child->line[0])
        on_line(context, child->line);
}

static void read_output(struct child *child, void (*on_line)(void *context, char *line),
                        void *context)
{
    char bytes[READ_BYTES];
    ssize_t count = child->output_fd >= 0 ? read(child->output_fd, bytes, sizeof bytes) : -1;
    if (count == 0)
        close_fd(&child->output_fd);
    for (ssize_t i = 0; i < count; i++) {
        bool ends_line = bytes[i] == '\n' || bytes[i] == '\r';
        if (!ends_line)
            child->line[child->line_bytes++] = bytes[i];
        if (ends_line || child->line_bytes == sizeof child->line - 1)
            end_line(child, on_line, context);
    }
}

void child_pump(struct child *child, void (*on_line)(void *context, char *line), void *context)
{
    read_output(child, on_line, context);
    if (child->unsent_bytes == 0 || child->input_fd < 0)
        return;
    ssize_t count = write(child->input_fd, child->unsent, child->unsent_bytes);
    if (count >= 0)
        child_feed(child, child->unsent + count, child->unsent_bytes - (size_t)count);
    else if (errno != EAGAIN)
        close_fd(&child->input_fd);
}

void child_remove_control_socket(struct child *child)
{
    control_socket_free(child->control_socket);
    child->control_socket = NULL;
}

static void forget(struct child *child)
{
    child_remove_control_socket(child);
    close_fd(&child->input_fd);
    close_fd(&child->output_fd);
    child->pid = 0;
}

bool child_reap(struct child *child, void (*on_line)(void *context, char *line), void *context,
                struct short_text *ending)
{
    int status;
    if (!child->pid || !child_wait(child->pid, 0, &status))
        return false;
    read_output(child, on_line, context);
    end_line(child, on_line, context);
    forget(child);
    child->wait_status = status;
    if (WIFSIGNALED(status))
        snprintf(ending->text, sizeof ending->text, "was killed by signal %d", WTERMSIG(status));
    else
        snprintf(ending->text, sizeof ending->text, "exited with status %d", WEXITSTATUS(status));
    return true;
}

void child_ring(struct child *child)
{
    if (child->input_fd >= 0 && write(child->input_fd, "\n", 1) < 0 && errno != EAGAIN)
        close_fd(&child->input_fd);
}

void child_close_input(struct child *child)
{
    if (child->pid)
        close_fd(&child->input_fd);
}

void child_terminate(struct child *child, int64_t deadline_ns)
{
    if (!child->pid)
        return;
    kill(-child->pid, SIGTERM);
    child_stop(child->pid, SIGTERM, deadline_ns);
    forget(child);
}

void child_kill(struct child *child)
{
    if (!child->pid)
        return;
    kill(-child->pid, SIGKILL);
    child_stop(child->pid, SIGKILL, 0);
    forget(child);
}
