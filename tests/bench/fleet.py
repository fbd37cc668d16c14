"""Large fleets on one machine: how closely they start, and what they cost the controller."""
import contextlib
import heapq
import resource
import selectors
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

from bench.measuring import MIB, measured_run, show
from harness.network import Network, call
from harness.programs import BUILD, assert_no_second_lost_or_repeated
from harness.wire import Impostor, Link, frame, messages, start_listening

RUN = ("--simulate", "5ms", "-w", 15000)
NS_PER_S = 10 ** 9


def show_controller(result, spread_ms):
    show("spread of the agents' starts", spread_ms, "ms", most=50)
    show("controller's CPU, of one core",
         100 * result["controller"]["cpu_s"] / result["measured_s"],
         "%", most=30)
    show("controller's peak RSS", result["controller"]["peak_rss_bytes"] / MIB, "MiB", most=256)
    print(f"no interval of {len(result['agents']):,} agents was lost or repeated")


def real_agents(options):
    measured_run(*RUN, "--agents", 200, "--duration", f"{options.seconds or 20}s")
    result = assert_no_second_lost_or_repeated()
    starts_us = [agent["start_lag_us"] + sign * agent["clock_uncertainty_us"]
                 for agent in result["agents"] for sign in (-1, 1)]
    show_controller(result, (max(starts_us) - min(starts_us)) / 1000)


class PacedImpostor(Impostor):
    """Reports what 15 warehouses do in a second: about three New-Orders and four others."""

    # Counts of one at 1,000, 1,010 and 1,020 us.
    TIMES = {"count": 3, "sum": 3030, "min": 1000, "max": 1020,
             "counts": bytes([0xcf, 0x0f, 2, 17, 2, 17, 2])}

    def __init__(self, number, port, seconds):
        super().__init__(f"agent-{number}", number)
        self.link, self.seconds = Link.dial(port), seconds
        self.start_ns, self.second, self.sent_ns = None, 0, 0

    def ask(self):
        while self.start_ns and self.second < min(
                self.seconds, (time.monotonic_ns() - self.start_ns) // NS_PER_S):
            tallies = [{"type": kind, "measured": True, "outcomes": {"committed": 3},
                        "latency_us": self.TIMES, "database_us": self.TIMES} for kind in (0, 1, 2)]
            status = {"headline_count": 3 * (self.second + 1)}
            self.post(run_second={"status": status, "interval": {
                "second": self.second, "tallies": tallies, "loop_lag_us": self.TIMES}})
            self.second += 1
            if self.second == self.seconds:
                self.post(run_finished={"status": status})
        self.sent_ns = time.monotonic_ns()
        self.link.socket.sendall(frame(self.request.SerializeToString()))

    def hear(self):
        """When to ask again; None once the job is over."""
        reply = messages().Reply.FromString(self.link.receive()[1])
        for command in self.take(reply, self.sent_ns):
            if command.HasField("prepare_run"):
                self.post(run_ready={})
            if command.HasField("start_run"):
                self.start_ns = max(command.start_run.agent_clock_ns, time.monotonic_ns())
        if reply.standing == messages().ACCEPTED:
            has_news = len(self.request.reports.items) > 0
            return time.monotonic_ns() + (0 if has_news else reply.shortest_pause_ns)


def serve(impostors, deadline_ns):
    selector = selectors.DefaultSelector()
    for number, impostor in enumerate(impostors):
        selector.register(impostor.link.socket, selectors.EVENT_READ, number)
    now_ns = time.monotonic_ns()
    due = [(now_ns + number * 250000, number) for number in range(len(impostors))]
    while selector.get_map():
        assert time.monotonic_ns() < deadline_ns
        if due and due[0][0] <= time.monotonic_ns():
            impostors[heapq.heappop(due)[1]].ask()
        wait_s = max(due[0][0] - time.monotonic_ns(), 0) / NS_PER_S if due else 1
        for key, _ in selector.select(wait_s):
            if again_ns := impostors[key.data].hear():
                heapq.heappush(due, (again_ns, key.data))
            else:
                selector.unregister(key.fileobj)


def protocol_level_agents(options):
    seconds = options.seconds or 20
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    run, port = start_listening("run", *RUN, "--warmup", 0, "--duration", f"{seconds}s", "--out",
                                "result", "--expect", 1000, "--insecure")
    impostors = [PacedImpostor(number, port, seconds) for number in range(1, 1001)]
    serve(impostors, time.monotonic_ns() + (seconds + 120) * NS_PER_S)
    run.wait(0)

    result = assert_no_second_lost_or_repeated()
    assert result["whole_run"]["new_order"]["committed"] == 3 * 1000 * seconds
    starts_ns = [impostor.start_ns for impostor in impostors]
    show_controller(result, (max(starts_ns) - min(starts_ns)) / 1e6)


def plain_logins_s(network):
    """Ten at a time, as the controller does."""
    def log_in(host):
        call(*network.inside("laptop"), *network.ssh.format(host=host).split(), "true")

    start = time.monotonic()
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(log_in, network.addresses))
    return time.monotonic() - start


def launch_s(network):
    start = time.monotonic()
    run = network.start_orderstorm(
        "run", "--simulate", "5ms", "-w", 100 * len(network.addresses), "--warmup", 0, "--duration",
        "2s", "--out", "result", "--launcher", network.ssh, "--hosts", ",".join(network.addresses))
    run.wait_for_stderr("Measuring for", timeout_s=600)
    elapsed_s = time.monotonic() - start
    run.wait((0, 3))
    assert_no_second_lost_or_repeated()
    shutil.rmtree("result")
    network.wait_for_agents_to_end()
    return elapsed_s


def launch(options):
    """From the command to the start of the load, over ssh. It needs root."""
    plain_s, cold_s, warm_s = [], [], []
    with contextlib.closing(Network([f"h{number}" for number in range(options.hosts)])) as network:
        network.connect()
        network.start_sshds()
        for _ in range(options.rounds):
            for cache in network.folder.glob("*/.cache"):
                shutil.rmtree(cache)
            plain_s.append(plain_logins_s(network))
            cold_s.append(launch_s(network))
            warm_s.append(launch_s(network))
    print(f"{options.hosts} hosts, with the programs in {BUILD}")
    show("ssh HOST true on every host", plain_s, "s")
    show("launch, sending the agent", cold_s, "s")
    show("launch, with the agent in the hosts' caches", warm_s, "s")
