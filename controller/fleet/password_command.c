#include "controller/fleet/password_command.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/wire/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define COMMAND_TIMEOUT_NS (30 * NS_PER_S)
#define RENEWAL_PERIOD_NS (60 * NS_PER_S)
// The command is run at most this often, however many logins are refused.
#define SHORTEST_GAP_NS NS_PER_S
#define POLL_NS (10 * NS_PER_MS)
#define TRY_BY_HAND "run it by hand to see why (its output is not shown, since it may be secret)"

enum {
    MAX_OUTPUT_BYTES = 65535 // PostgreSQL's limit on a password message
};

struct password_command {
    const char *text;
    char *password;
    int64_t ran_at_ns;
    int request_fd;
    int stop_fd;
    password_listener *listener; // NULL until the renewing thread has started
    void *context;
    pthread_t thread;
};

static void read_available(int fd, struct text *output)
{
    char bytes[4096];
    ssize_t count;
    while (output->length <= MAX_OUTPUT_BYTES && (count = read(fd, bytes, sizeof bytes)) > 0)
        text_add_bytes(output, bytes, (size_t)count);
}

// Collects the command's output until the shell exits. It does not wait for the end of the output,
// because a daemon that the command started may keep the pipe open.
static bool collect_output(pid_t pid, int fd, int stop_fd, struct text *output, struct error *error)
{
    int64_t deadline_ns = clock_now_ns() + COMMAND_TIMEOUT_NS;
    int status = 0;
    for (bool has_ended = false; !has_ended;) {
        has_ended = child_wait(pid, 0, &status);
        read_available(fd, output);
        if (output->length > MAX_OUTPUT_BYTES)
            error_set(error, "it printed more than %d bytes; have it print only the password",
                      MAX_OUTPUT_BYTES);
        else if (!has_ended && wait_readable(stop_fd, -1, clock_now_ns() + POLL_NS))
            error_set(error, "interrupted");
        else if (!has_ended && clock_now_ns() >= deadline_ns)
            error_set(error, "it did not end within %s; it must not ask for input",
                      text_duration(COMMAND_TIMEOUT_NS).text);
        else
            continue;
        if (!has_ended) {
            kill(-pid, SIGKILL);
            child_stop(pid, SIGKILL, clock_now_ns() + NS_PER_S);
        }
        return false;
    }
    if (WIFSIGNALED(status))
        return error_set(error, "signal %d ended it; " TRY_BY_HAND, WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ||
           error_set(error, "it ended with status %d%s; " TRY_BY_HAND, WEXITSTATUS(status),
                     WEXITSTATUS(status) == 127 ? ", as when a program is not found" : "");
}

static bool trim_to_password(struct text *output, struct error *error)
{
    while (output->length > 0 && strchr("\r\n", output->bytes[output->length - 1]))
        output->length--;
    if (output->length == 0)
        return error_set(error, "it printed nothing; have it print the password");
    output->bytes[output->length] = '\0';
    return strcspn(output->bytes, "\r\n") == output->length ||
           error_set(error, "it printed more than one line; have it print only the password");
}

// Runs the command, and stores the password that it prints. On failure the old password is kept.
static bool run_command(struct password_command *command, int stop_fd, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, "cannot make a pipe: %s", strerror(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    struct text output = {0};
    pid_t pid = 0;
    bool ok = child_start_shell(command->text, ends[1], 0, &pid, error) &&
              collect_output(pid, ends[0], stop_fd, &output, error) &&
              trim_to_password(&output, error);
    close(ends[0]);
    close(ends[1]);
    command->ran_at_ns = clock_now_ns();
    free(ok ? command->password : output.bytes);
    if (ok)
        command->password = output.bytes;
    return ok;
}

static void *keep_renewing(void *context)
{
    struct password_command *command = context;
    for (bool was_failing = false;;) {
        wait_readable(command->request_fd, command->stop_fd,
                      command->ran_at_ns + RENEWAL_PERIOD_NS);
        if (wait_readable(command->stop_fd, -1, command->ran_at_ns + SHORTEST_GAP_NS))
            return NULL;
        eventfd_read(command->request_fd, &(eventfd_t){0});
        struct error error;
        bool fails = !run_command(command, command->stop_fd, &error);
        if (wait_readable(command->stop_fd, -1, clock_now_ns()))
            return NULL;
        if (fails && !was_failing)
            log_warning("--password-command failed, so the last password stays in use: %s",
                        error.message);
        else if (was_failing && !fails)
            log_info("--password-command works again");
        was_failing = fails;
        command->listener(command->context, command->password, fails);
    }
}

struct password_command *password_command_new(const char *text, struct error *error)
{
    struct password_command *command = memory_new(1, sizeof *command);
    command->text = text;
    command->request_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    command->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (command->request_fd < 0 || command->stop_fd < 0)
        error_set(error, "cannot make a descriptor: %s", strerror(errno));
    else if (run_command(command, interrupt_fd(), error))
        return command;
    error_wrap(error, "--password-command");
    password_command_free(command);
    return NULL;
}

bool password_command_start(struct password_command *command, password_listener *listener,
                            void *context, struct error *error)
{
    listener(context, command->password, false);
    command->listener = listener;
    command->context = context;
    int status = pthread_create(&command->thread, NULL, keep_renewing, command);
    if (status == 0)
        return true;
    command->listener = NULL;
    return error_set(error, "cannot start a thread: %s", strerror(status));
}

void password_command_request(struct password_command *command)
{
    if (command)
        eventfd_write(command->request_fd, 1);
}

void password_command_free(struct password_command *command)
{
    if (!command)
        return;
    if (command->listener) {
        eventfd_write(command->stop_fd, 1);
        pthread_join(command->thread, NULL);
    }
    close(command->request_fd);
    close(command->stop_fd);
    free(command->password);
    free(command);
}
