"""Reading and rewriting journals, with no code of the product's."""
import math
import zlib
from pathlib import Path

from harness.programs import JOURNAL_PREAMBLE_BYTES, journal_records
from harness.wire import messages


def read_records(folder):
    return [messages().Record.FromString(packed)
            for packed in journal_records(Path(folder, "journal").read_bytes())]


def write_records(folder, records):
    """Replaces the records of the folder's journal, and keeps its format."""
    path = Path(folder, "journal")
    parts = [path.read_bytes()[:JOURNAL_PREAMBLE_BYTES]]
    for record in records:
        packed = record.SerializeToString()
        length = len(packed).to_bytes(4, "little")
        parts += [length, zlib.crc32(length + packed).to_bytes(4, "little"), packed]
    path.write_bytes(b"".join(parts))


def tallies_after_warmup(records):
    warmup_s = records[0].header.workload.warmup_ns / 1e9
    return [tally for record in records if record.interval.second >= warmup_s
            for tally in record.interval.tallies]


def samples_us(histogram):
    """Each sample as the top of its slot in HdrHistogram's layout, or as the maximum."""
    samples, slot, number, shift = [], 0, 0, 0
    for byte in histogram.counts:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte >= 128:
            continue
        if number % 2 == 0:
            bucket = max(slot // 1024 - 1, 0)
            samples += [((slot - 1024 * bucket + 1) << bucket) - 1] * (number // 2)
        slot += number // 2 + 1 if number % 2 else 1
        number = shift = 0
    return samples


def statistics_of(histograms):
    """Those of an object of times in result.json."""
    ranked = sorted(sample for histogram in histograms for sample in samples_us(histogram))
    longest = max(histogram.max for histogram in histograms)
    percentiles = {name: min(ranked[math.ceil(thousandths * len(ranked) / 1000) - 1], longest)
                   for name, thousandths in (("p50", 500), ("p90", 900), ("p95", 950),
                                             ("p99", 990), ("p999", 999))}
    return {"count": len(ranked), "max": longest, **percentiles,
            "min": min(histogram.min for histogram in histograms if histogram.count),
            "mean": sum(histogram.sum for histogram in histograms) / len(ranked)}
