#include "controller/study/before.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/process.h"
#include "common/base/text.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_NS (50 * NS_PER_MS)
#define GRACE_NS (5 * NS_PER_S)

bool study_run_before(const char *command, int64_t timeout_ns, struct error *error)
{
    pid_t pid = 0;
    if (!child_start_shell(command, STDERR_FILENO, STDERR_FILENO, &pid, error))
        return error_wrap(error, "the \"before\" command");
    int64_t deadline_ns = clock_now_ns() + timeout_ns;
    int status = 0;
    while (!child_wait(pid, clock_now_ns() + POLL_NS, &status)) {
        if (!interrupt_requested() && clock_now_ns() < deadline_ns)
            continue;
        kill(-pid, SIGTERM);
        child_stop(pid, SIGTERM, clock_now_ns() + GRACE_NS);
        if (interrupt_requested())
            return error_set(error, "interrupted during the \"before\" command");
        return error_set(error,
                         "the \"before\" command did not end within %s; it must not ask for input; "
                         "if it needs longer, raise before-timeout",
                         text_duration(timeout_ns).text);
    }
    if (WIFSIGNALED(status))
        return error_set(error, "signal %d ended the \"before\" command; run it by hand to see why",
                         WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ||
           error_set(
               error,
               "the \"before\" command ended with status %d%s; fix it, since the run depends on it",
               WEXITSTATUS(status),
               WEXITSTATUS(status) == 127 ? ", as when a program is not found" : "");
}
