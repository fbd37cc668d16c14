"""`pgbench -i` under both programs, from the command's start to its end."""
from bench.measuring import cost_of, in_turns, ratios, server, show
from harness.postgres import programs_folder
from harness.programs import CONTROLLER

SCALE = 50
CASES = [("one table", (), 1),
         ("8 ranges", ("--partitions", 8), 0.7),
         ("8 hashes", ("--partitions", 8, "--partition-method", "hash"), 0.7)]


def against_pgbench(options):
    programs = {"pgbench": (programs_folder() / "pgbench",), "orderstorm": (CONTROLLER, "pgbench")}
    with server(autovacuum="off") as cluster:
        for name, flags, most in CASES:
            wall_s = {program: [] for program in programs}
            for program in in_turns(list(programs), options.rounds):
                database = cluster.new_database()
                database.sql("CHECKPOINT")
                cost = cost_of(*programs[program], "-i", "-s", SCALE, *flags, database.dsn)
                wall_s[program].append(cost.wall_s)
                database.drop()
            for program, times in wall_s.items():
                show(f"-i -s {SCALE}, {name}: {program}", times, "s")
            show(f"-i -s {SCALE}, {name}: our time over pgbench's",
                 ratios(wall_s["orderstorm"], wall_s["pgbench"]), most=most)
