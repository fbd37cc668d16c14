#include "agent/runtime/offload.h"
#include "agent/runtime/sanitizers.h"
#include "agent/runtime/watch.h"
#include "tests/unit/runtime/on_fiber.h"
#include "tests/unit/testing.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

struct waiter {
    struct wait_queue *queue;
    int64_t deadline_ns;
    enum wait_status status;
    int *turns;
    int turn;
};

static void wait_in_queue(void *context)
{
    struct waiter *waiter = context;
    waiter->status = wait_queue_wait(waiter->queue, waiter->deadline_ns);
    waiter->turn = ++*waiter->turns;
}

static void a_queue_serves_in_order_and_forgets_those_who_left(void *unused)
{
    (void)unused;
    struct wait_queue queue = {0};
    struct fiber_group group = {0};
    struct waiter waiters[4];
    struct fiber *fibers[4];
    int turns = 0;
    for (size_t i = 0; i < 4; i++) {
        waiters[i] = (struct waiter){&queue, i == 1 ? in_ms(1) : patiently(), WAIT_OK, &turns, 0};
        fibers[i] = fiber_group_start(&group, wait_in_queue, &waiters[i]);
    }
    while (turns == 0)
        fiber_sleep_until(in_ms(1));
    fiber_cancel(fibers[2]);
    EXPECT(wait_queue_wake_one(&queue) && wait_queue_wake_one(&queue));
    EXPECT(!wait_queue_wake_one(&queue));
    EXPECT(fiber_group_join(&group, patiently()) == WAIT_OK);
    EXPECT(waiters[1].status == WAIT_TIMED_OUT && waiters[2].status == WAIT_CANCELLED);
    EXPECT(waiters[0].status == WAIT_OK && waiters[0].turn == 3 && waiters[3].turn == 4);
}

static void sleep_and_check(void *due_ns)
{
    EXPECT(fiber_sleep_until(*(int64_t *)due_ns) == WAIT_OK);
    EXPECT(clock_now_ns() >= *(int64_t *)due_ns);
}

static void sleepers_never_wake_early(void *unused)
{
    (void)unused;
    static int64_t due_ns[1000];
    struct fiber_group group = {0};
    for (int64_t i = 0; i < 1000; i++) {
        due_ns[i] = in_ms(5) + i * 7919 % 1000 * 20 * NS_PER_US;
        fiber_group_start(&group, sleep_and_check, &due_ns[i]);
    }
    EXPECT(fiber_group_join(&group, patiently()) == WAIT_OK);
}

static void spin(void *ended)
{
    while (fiber_yield() == WAIT_OK)
        continue;
    EXPECT(fiber_sleep_until(patiently()) == WAIT_CANCELLED);
    ++*(int *)ended;
}

// More than the default vm.max_map_count has room to guard one by one. TSan takes each fiber
// for a thread, and cannot follow that many.
static void many_busy_fibers_are_cancelled_at_the_deadline(void *unused)
{
    (void)unused;
    struct fiber_group group = {0};
    int count = WITH_TSAN ? 1000 : 40000, ended = 0;
    for (int i = 0; i < count; i++)
        fiber_group_start(&group, spin, &ended);
    EXPECT(fiber_group_join(&group, in_ms(5)) == WAIT_TIMED_OUT);
    EXPECT(ended == count);
}

static void a_descriptor_is_awaited_also_under_a_reused_number(void *unused)
{
    (void)unused;
    struct watch *watch = watch_new();
    for (int round = 0; round < 2; round++) {
        int ends[2];
        EXPECT(pipe(ends) == 0);
        EXPECT(watch_wait(watch, ends[0], WATCH_READ, in_ms(2)) == WAIT_TIMED_OUT);
        EXPECT(write(ends[1], "x", 1) == 1);
        EXPECT(watch_wait(watch, ends[0], WATCH_READ, patiently()) == WAIT_OK);
        watch_forget(watch);
        close(ends[0]);
        close(ends[1]);
    }
    watch_free(watch);
}

static sem_t may_return, was_discarded;

static void block(void *unused)
{
    (void)unused;
    sem_wait(&may_return);
}

static void note_discard(void *unused)
{
    (void)unused;
    sem_post(&was_discarded);
}

static void a_blocking_call_leaves_the_loop_free(void *unused)
{
    (void)unused;
    sem_init(&may_return, 0, 0);
    sem_init(&was_discarded, 0, 0);
    EXPECT(offload(block, note_discard, NULL, in_ms(2)) == WAIT_TIMED_OUT);
    sem_post(&may_return);
    sem_wait(&was_discarded);
    sem_post(&may_return);
    EXPECT(offload(block, note_discard, NULL, patiently()) == WAIT_OK);
}

static void overflow(void *depth)
{
    volatile char frame[256];
    frame[0] = 1;
    if (++*(int *)depth < 100000)
        overflow(depth);
    frame[1] = frame[0];
}

TEST(a_stack_overflow_ends_the_process_and_says_so)
{
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        signal(SIGSEGV, SIG_DFL);
        run_on_fiber(overflow, &(int){0});
        _exit(0);
    }
    close(ends[1]);
    char said[1000] = "";
    FILE *from_child = fdopen(ends[0], "r"); // a sanitizer may have its say first
    assert_true(fread(said, 1, sizeof said - 1, from_child) > 0);
    assert_non_null(strstr(said, "overflow"));
    fclose(from_child);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_not_equal(status, 0);
}

// OpenSSL frees a thread's state in this way.
static pthread_key_t thread_state;
static atomic_bool is_thread_state_freed;

static void free_thread_state(void *state)
{
    clock_sleep_until(in_ms(20));
    atomic_store((atomic_bool *)state, true);
}

static void make_thread_state(void *state)
{
    pthread_setspecific(thread_state, state);
}

static void offload_making_of_state(void *state)
{
    EXPECT(offload(make_thread_state, note_discard, state, patiently()) == WAIT_OK);
}

static void closing_waits_for_what_the_threads_do_as_they_end(void **unused)
{
    (void)unused;
    assert_int_equal(pthread_key_create(&thread_state, free_thread_state), 0);
    run_on_fiber(offload_making_of_state, &is_thread_state_freed);
    offload_close();
    assert_true(atomic_load(&is_thread_state_freed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_overflow_ends_the_process_and_says_so),
        FIBER_TEST(a_queue_serves_in_order_and_forgets_those_who_left),
        FIBER_TEST(sleepers_never_wake_early),
        FIBER_TEST(many_busy_fibers_are_cancelled_at_the_deadline),
        FIBER_TEST(a_descriptor_is_awaited_also_under_a_reused_number),
        FIBER_TEST(a_blocking_call_leaves_the_loop_free),
        cmocka_unit_test(closing_waits_for_what_the_threads_do_as_they_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
