"""Histories of results, made from one result."""
import json
import os
import random
from datetime import datetime, timedelta
from pathlib import Path


def copy_as_night(template, folder, night, speed=1.0, **changes):
    """The template's run as if it had begun that many days into 2026, with 1% of noise."""
    noise = random.Random(str(folder))
    result = json.loads(Path(template, "result.json").read_text())
    result["started_at"] = f"{datetime(2026, 1, 1) + timedelta(days=night):%Y-%m-%dT%H:%M:%S.%fZ}"
    result["tags"] = {"commit": f"c{night}"}
    result["nopm"] *= speed * noise.gauss(1, 0.01)
    for transaction in result["transactions"].values():
        for key in ("p50", "p90", "p99"):
            transaction["latency_us"][key] = round(
                transaction["latency_us"][key] * noise.gauss(1, 0.01))
    Path(folder).mkdir(parents=True)
    Path(folder, "result.json").write_text(json.dumps(result | changes, indent=2))
    os.link(Path(template, "journal"), Path(folder, "journal"))
