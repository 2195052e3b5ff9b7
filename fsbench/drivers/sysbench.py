"""sysbench fileio."""

import re
from collections.abc import Hashable, Mapping, Sequence

from fsbench.drivers.base import (
    Driver,
    Output,
    Situation,
    Step,
    Storage,
    WorkloadSettings,
    filling_seconds,
    report_interval,
)
from fsbench.errors import BadSetting
from fsbench.parsers.measurement import Measurement
from fsbench.parsers.sysbench import parse_sysbench
from fsbench.settings import Duration, PositiveDuration, Size
from fsbench.shell import Shell, command
from fsbench.tools import Tool
from fsbench.units import format_size, parse_size

# sysbench's own defaults, stated because they decide the result: 128 fsyncs for every 100 writes.
_RECORDED_DEFAULTS = {"file-num": "128", "file-fsync-freq": "100"}
_MODES = ("seqwr", "seqrewr", "seqrd", "rndrd", "rndwr", "rndrw")
_SET_ELSEWHERE = {
    "file-total-size": "use the workload's `size`",
    "time": "use the workload's `duration`",
    "max-time": "use the workload's `duration`",
    "warmup-time": "use the workload's `warmup`",
    "report-interval": "use the workload's `interval`",
    "threads": "use `threads`",
    "num-threads": "use `threads`",
    "histogram": "fsbench needs it on",
    "report-checkpoints": "it would reset the figures",
    "config-file": "state the options in the matrix",
    "test": "the test is always fileio",
}


class SysbenchSettings(WorkloadSettings):
    size: Size
    duration: PositiveDuration = 10
    warmup: Duration = 0
    interval: PositiveDuration | None = None


class Sysbench(Driver[SysbenchSettings]):
    settings_type = SysbenchSettings

    def __init__(self, settings: SysbenchSettings, threads: int | None) -> None:
        super().__init__(settings, threads)
        self._options = dict(_RECORDED_DEFAULTS)
        for written, value in settings.options.items():
            name = written.lower().replace("_", "-")
            if name in _SET_ELSEWHERE or not re.fullmatch(r"[a-z][a-z-]*", name):
                advice = _SET_ELSEWHERE.get(name, "write its name without dashes in front")
                raise BadSetting(("options", written), "this option cannot be set here", advice)
            self._options[name] = value
        self._mode = self._options.get("file-test-mode")
        if self._mode not in _MODES:
            raise BadSetting(("options", "file-test-mode"), f"this option must be one of {', '.join(_MODES)}")
        for key in ("duration", "warmup", "interval"):
            if (getattr(settings, key) or 0) % 1:
                raise BadSetting(key, "sysbench counts in whole seconds")
        self._total_bytes = self._whole_files()

    def _whole_files(self) -> int:
        count, block = self._options["file-num"], self._options.get("file-block-size", "16384")
        if not re.fullmatch(r"[1-9]\d{0,6}", count):
            raise BadSetting(("options", "file-num"), f"expected a number of files, not {count!r}")
        if not re.fullmatch(r"[1-9]\d{0,9}[kKmMgG]?", block):
            raise BadSetting(
                ("options", "file-block-size"), f"expected a size such as 4096 or 16K, not {block!r}"
            )
        stripe = int(count) * (int(block) if block.isdecimal() else parse_size(block))
        if self.settings.size < stripe:
            raise BadSetting(
                "size", f"{format_size(self.settings.size)} is less than a block in each of {count} files"
            )
        return self.settings.size // stripe * stripe

    def recorded_params(self) -> Mapping[str, str]:
        return {name: self._options[name] for name in _RECORDED_DEFAULTS}

    def dataset_bytes(self) -> int:
        return self.settings.size

    def dataset_key(self) -> Hashable:
        # seqwr deletes the files and writes new ones.
        if self._mode == "seqwr":
            return None
        validated = self._options.get("validate") and (
            self._options["validate"],
            self._options.get("file-block-size"),
        )
        return self._total_bytes, self._options["file-num"], validated

    def is_read_only(self) -> bool:
        return self._mode in ("seqrd", "rndrd")

    def is_rate_limited(self) -> bool:
        return "rate" in self._options

    def writes_compressible_data(self) -> bool:
        return True

    def trial_seconds(self) -> float:
        return self.settings.duration + self.settings.warmup

    def unfit_for(self, storage: Storage) -> str:
        if storage.compresses:
            return "sysbench writes zeros, which a compressing filesystem would hardly store"
        return super().unfit_for(storage)

    def warnings(self) -> Sequence[str]:
        if self._options.get("file-io-mode") != "async":
            return ()
        return ("in async mode sysbench times the submission, not the I/O; compare its throughput only",)

    def tools(self) -> Sequence[Tool]:
        return (
            Tool("sysbench", "sysbench", "sysbench", advice="on RHEL and its kin, sysbench comes from EPEL"),
        )

    def dry_run(self) -> Shell:
        # `cleanup` checks every option, and finds nothing to remove.
        return command(*self._arguments(self._options), "cleanup")

    def prepare(self, situation: Situation) -> Sequence[Step]:
        if self._mode == "seqwr":
            return ()
        # sysbench writes its files block by block with the run's own flags, which is slow and changes nothing.
        kept = ("file-num", "file-block-size", "validate") if "validate" in self._options else ("file-num",)
        options = {name: self._options[name] for name in kept if name in self._options}
        options.setdefault("file-block-size", "16384" if "validate" in options else self._filling_block())
        seconds = filling_seconds(self._total_bytes)
        return [Step("fill", [*self._arguments(options), "prepare"], seconds=seconds)]

    def trial(self, situation: Situation) -> Sequence[Step]:
        settings = self.settings
        interval = settings.interval or report_interval(settings.duration, shortest=1)
        reporting = ["--histogram=on", f"--report-interval={interval:.0f}"]

        def run(seconds: float, options: Mapping[str, str]) -> list[str]:
            return [*self._arguments({"threads": str(self.threads), **options}), f"--time={seconds:.0f}"]

        options = {"rand-seed": str(situation.seed), **self._options}
        measured = Step(
            "sysbench",
            [*run(settings.duration, options), *reporting, "run"],
            "run",
            seconds=settings.duration,
        )
        # Before 1.1 sysbench has no warm-up. With the same seed, ours would cache the very blocks to be measured.
        warming = run(settings.warmup, options | {"rand-seed": str(situation.seed ^ 0x5555_5555)})
        return (
            [Step("warmup", [*warming, "run"], seconds=settings.warmup), measured]
            if settings.warmup
            else [measured]
        )

    def parse(self, phase: str, output: Output) -> Measurement:
        return parse_sysbench(output.files.get("sysbench.out", ""))

    def _filling_block(self) -> str:
        file_size = self._total_bytes // int(self._options["file-num"])
        return str(min(file_size & -file_size, 1 << 20))

    def _arguments(self, options: Mapping[str, str]) -> list[str]:
        stated = [f"--{name}={value}" if value else f"--{name}" for name, value in options.items()]
        return ["sysbench", "fileio", f"--file-total-size={self._total_bytes}", *stated]
