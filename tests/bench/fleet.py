"""Large fleets on one machine: how closely they start, and what they cost the controller."""
import contextlib
import copy
import heapq
import math
import resource
import selectors
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.measuring import MIB, measured_run, server, show
from bench.scripts import initialise
from harness.network import Network, call
from harness.programs import (BUILD, assert_no_second_lost_or_repeated, failed_rules,
                              journal_records, orderstorm, read_result)
from harness.wire import Impostor, Link, agent_tls, frame, messages, start_listening

RUN = ("--simulate", "5ms", "-w", 15000)
NS_PER_S = 10 ** 9
LINKS = 1000
AGENT_TPS = 1000
SCRIPTS = 20
SCRIPT = r"""\set aid random(1, 1000000)
\set tid random(1, 100)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;
SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
SELECT tbalance FROM pgbench_tellers WHERE tid = :tid;
SELECT sum(bbalance) FROM pgbench_branches;
INSERT INTO pgbench_history (tid, aid, delta, mtime) VALUES (:tid, :aid, 1, now());
END;
"""
COMMANDS = SCRIPT.count(";")


def show_controller(result, spread_ms, most_cpu_percent=30):
    show("spread of the agents' starts", spread_ms, "ms", most=50)
    show("controller's CPU, of one core",
         100 * result["controller"]["cpu_s"] / result["measured_s"],
         "%", most=most_cpu_percent)
    show("controller's peak RSS", result["controller"]["peak_rss_bytes"] / MIB, "MiB", most=256)
    print(f"no interval of {len(result['agents']):,} agents was lost or repeated")


def real_agents(options):
    measured_run(*RUN, "--agents", 200, "--duration", f"{options.seconds or 20}s")
    result = assert_no_second_lost_or_repeated()
    starts_us = [agent["start_lag_us"] + sign * agent["clock_uncertainty_us"]
                 for agent in result["agents"] for sign in (-1, 1)]
    show_controller(result, (max(starts_us) - min(starts_us)) / 1000)


def committed(interval):
    return sum(tally.outcomes.committed for tally in interval.tallies)


def is_full(interval):
    """A second in which the server stalled would make a lighter report."""
    return ([len(tally.commands) for tally in interval.tallies] == [COMMANDS] * SCRIPTS
            and all(tally.measured for tally in interval.tallies)
            and committed(interval) >= 0.9 * AGENT_TPS)


def capture_seconds(scripts, seconds):
    """The intervals of a real agent on a real server, and its last status."""
    with server() as cluster:
        measured_run("--db", initialise(cluster).dsn, *scripts, "--protocol", "prepared",
                     "--rate", AGENT_TPS, "--connections", 8, "--duration", f"{seconds + 1}s")
    records = [messages().Record.FromString(record)
               for record in journal_records(Path("result/journal").read_bytes())]
    shutil.rmtree("result")
    intervals = [record.interval for record in records if is_full(record.interval)]
    assert intervals, f"the server did not bear {AGENT_TPS:,} transactions a second"
    intervals = [copy.deepcopy(intervals[second % len(intervals)]) for second in range(seconds)]
    for interval in intervals:
        interval.ClearField("measured_by_agent")  # the controller's addition
        interval.ClearField("rate")  # the replay has no schedule to account for
    (status,) = [record.agent_finished.report.status for record in records
                 if record.HasField("agent_finished")]
    return intervals, status


def packed_reports(intervals, status):
    """What an agent sends after each second."""
    reports, transactions = [], 0
    for second, interval in enumerate(intervals):
        interval.second = second
        transactions += committed(interval)
        status.transactions = status.leading_count = transactions
        reports.append([messages().Report(run_second={"status": status, "interval": interval})])
    reports[-1].append(messages().Report(run_finished={"status": status}))
    return [[report.SerializeToString() for report in second] for second in reports]


class PacedImpostor(Impostor):
    """Reports as each second ends, and asks for commands in between, as a real agent does."""

    def __init__(self, number, link, reports):
        super().__init__(f"agent-{number}", number)
        self.link, self.reports = link, reports
        self.start_ns, self.second, self.sent_ns = None, 0, 0

    def next_report_ns(self):
        is_running = self.start_ns and self.second < len(self.reports)
        return self.start_ns + (self.second + 1) * NS_PER_S if is_running else math.inf

    def ask(self):
        while self.next_report_ns() <= time.monotonic_ns():
            self.request.reports.items.extend(self.reports[self.second])
            self.second += 1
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
            return min(time.monotonic_ns() + (0 if has_news else reply.shortest_pause_ns),
                       self.next_report_ns())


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


def assert_all_counted(result, intervals):
    """Every agent has sent each of the intervals once."""
    assert result["complete"] and not failed_rules(result)
    merged = [record.interval for record in map(
        messages().Record.FromString, journal_records(Path("result/journal").read_bytes()))
        if record.HasField("interval")]
    assert [interval.second for interval in merged] == list(range(len(intervals)))
    for interval in merged:
        assert len(interval.measured_by_agent.transactions) == LINKS
        assert all(interval.measured_by_agent.transactions)
    for kind, figures in enumerate(result["transactions"].values()):
        sent = LINKS * sum(interval.tallies[kind].outcomes.committed for interval in intervals)
        counts = [part["latency_us"]["count"] for part in (figures, *figures["commands"])]
        assert counts == [sent] * (1 + COMMANDS)
    assert len(result["transactions"]) == SCRIPTS


def protocol_level_agents(options):
    """Agents over TLS, which replay a real agent's seconds, each beginning at another one."""
    seconds = options.seconds or 20
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    scripts = []
    for number in range(SCRIPTS):
        Path(f"script{number}.sql").write_text(SCRIPT)
        scripts += ["--script", f"script{number}.sql"]
    intervals, status = capture_seconds(scripts, seconds)
    replays = [packed_reports(intervals[first:] + intervals[:first], status)
               for first in range(seconds)]

    orderstorm("keygen", "keys")
    tls = agent_tls("keys")
    run, port = start_listening("run", "--simulate", "5ms", *scripts, "--warmup", 0, "--duration",
                                f"{seconds}s", "--out", "result", "--expect", LINKS,
                                "--credentials", "keys")
    dialing_s = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        links = list(pool.map(lambda _: Link.dial(port, tls), range(LINKS)))
    show(f"{LINKS:,} TLS handshakes", time.monotonic() - dialing_s, "s")
    impostors = [PacedImpostor(number, link, replays[number % seconds])
                 for number, link in enumerate(links, 1)]
    serve(impostors, time.monotonic_ns() + (seconds + 120) * NS_PER_S)
    run.wait((0, 3))  # the captured status may tell of a busy machine

    result = read_result("result")
    assert_all_counted(result, intervals)
    show("an agent's transactions a second", [committed(interval) for interval in intervals])
    show("an agent's report of one second", [len(second[0]) for second in replays[0]], "bytes")
    show("journal, for each second", Path("result/journal").stat().st_size / seconds, "bytes")
    starts_ns = [impostor.start_ns for impostor in impostors]
    show_controller(result, (max(starts_ns) - min(starts_ns)) / 1e6, most_cpu_percent=40)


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
    plain_s, cold_s, warm_s, sent_mb = [], [], [], []
    with contextlib.closing(Network([f"h{number}" for number in range(options.hosts)])) as network:
        network.connect()
        network.start_sshds()
        for _ in range(options.rounds):
            for cache in network.folder.glob("*/.cache"):
                shutil.rmtree(cache)
            plain_s.append(plain_logins_s(network))
            bytes_before = network.bytes_sent_to("h0")
            cold_s.append(launch_s(network))
            sent_mb.append((network.bytes_sent_to("h0") - bytes_before) / 1e6)
            warm_s.append(launch_s(network))
    print(f"{options.hosts} hosts, with the programs in {BUILD}")
    show("ssh HOST true on every host", plain_s, "s")
    has_targets = options.hosts <= 10
    show("launch, sending the agent", cold_s, "s", most=2.5 if has_targets else None)
    show("launch, with the agent in the hosts' caches", warm_s, "s",
         most=1 if has_targets else None)
    show("sent to each host, with the agent", sent_mb, "MB", most=9)
