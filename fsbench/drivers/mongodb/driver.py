"""A driver whose client works against a mongod that is started for each phase."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from fsbench.drivers.base import Driver, Output, Step, WorkloadSettings
from fsbench.drivers.mongodb import toolbox
from fsbench.drivers.mongodb.counters import database_counters, memory_bytes
from fsbench.drivers.mongodb.mongod import Mongod
from fsbench.drivers.mongodb.write_concern import WriteConcern
from fsbench.parsers.measurement import Measurement
from fsbench.results.columns import DATABASE_COUNTERS
from fsbench.settings import Options
from fsbench.shell import Shell, command, script
from fsbench.tools import Tool
from fsbench.units import MIB, format_duration, format_size

# Long enough for several checkpoints.
DEFAULT_SECONDS = 300
# The journal file in use, and those that WiredTiger keeps ready.
_JOURNAL_BYTES = 300 * MIB
# For `plan`: to start mongod, start the client and shut down.
OVERHEAD_SECONDS = 3

# The steps' working directory is the filesystem under test.
_DBPATH = "mongodb"
# The server's port, as a word in a later step.
PORT = Shell('"$(<"$FSBENCH_OUT"/mongod.port)"')


class MongoSettings(WorkloadSettings):
    mongod: Options = {}


class MongoDriver(Driver[MongoSettings]):
    settings_type = MongoSettings
    extra_columns = DATABASE_COUNTERS

    write_concern: WriteConcern

    def __init__(self, settings: MongoSettings, threads: int | None) -> None:
        super().__init__(settings, threads)
        self.mongod = Mongod(settings.mongod)

    @abstractmethod
    def run_seconds(self) -> float | None:
        """How long the run phase lasts at most; None where only a count ends it."""

    @abstractmethod
    def document_bytes(self) -> int:
        """The room that the loaded documents take."""

    @abstractmethod
    def parse_client(self, phase: str, output: Output) -> Measurement: ...

    def judged_rows(self) -> int:
        return 2

    def dataset_bytes(self) -> int:
        return self.document_bytes() + _JOURNAL_BYTES

    def trial_seconds(self) -> float | None:
        seconds = self.run_seconds()
        return seconds and seconds + OVERHEAD_SECONDS

    def recorded_params(self) -> Mapping[str, str]:
        seconds = self.run_seconds()
        return {"duration": f"{seconds}s"} if seconds and not self.settings.duration else {}

    def warnings(self) -> Sequence[str]:
        found = []
        seconds, between = self.run_seconds(), self.mongod.checkpoint_seconds()
        if seconds and seconds <= between:
            found.append(
                f"a run of {format_duration(seconds)} ends before mongod's first checkpoint, so it may not "
                f"write to the data files; make `duration` several times {format_duration(between)}, "
                "or lower `syncdelay` under `mongod`"
            )
        if self.write_concern is WriteConcern.UNACKNOWLEDGED:
            found.append(
                "unacknowledged writes are not waited for, so their latencies and failures go unseen"
            )
        return found

    def tools(self) -> Sequence[Tool]:
        return (toolbox.PIP, toolbox.FLOCK)

    def provision(self) -> Shell:
        return script(toolbox.install_basics(), self.mongod.provision())

    def dry_run(self) -> Shell:
        # A real start: mongod checks many values, and the kernel's version, no earlier.
        stop = command(*toolbox.call("server:stop"))
        return script(
            # Data files remember options such as directoryperdb, so each try needs a folder of its own.
            Shell('FSBENCH_OUT=$(mktemp --directory --tmpdir="$PWD") && cd "$FSBENCH_OUT" || exit'),
            Shell(f'clean_up() {{ {stop} 2>/dev/null; rm --recursive "$FSBENCH_OUT"; }}'),
            Shell("export FSBENCH_OUT; trap clean_up EXIT"),
            Shell(f"{command(*self._start())} || exit"),
        )

    def phase_steps(
        self,
        phase: Literal["load", "run"],
        client: Sequence[str],
        *,
        files: Mapping[str, str] | None = None,
        expect: tuple[str, int] | None = None,
    ) -> list[Step]:
        """`expect` names a database, and how many documents it must then hold."""
        return [
            Step("start-mongod", self._start()),
            Step(
                phase,
                toolbox.call("server:supervise", *client),
                phase=phase,
                files=files or {},
                seconds=self.run_seconds() if phase == "run" else None,
            ),
            Step("read-counters", toolbox.call("counters:finish", *map(str, expect or ()))),
            Step("stop-mongod", toolbox.call("server:stop"), always=True),
        ]

    def parse(self, phase: str, output: Output) -> Measurement:
        measurement = self.parse_client(phase, output)
        measurement.phase = phase
        measurement.extra |= database_counters(output.files)
        if phase == "run":
            measurement.warnings += self._doubts(measurement.extra, memory_bytes(output.files))
        return measurement

    def _doubts(self, counters: Mapping[str, float], memory: int) -> Iterator[str]:
        if self.document_bytes() < memory:
            yield (
                f"the data ({format_size(self.document_bytes())}) fits in memory ({format_size(memory)}), "
                "so hardly any of it is read from the disk twice"
            )
        if counters.get("wt_checkpoints") == 0:
            yield "no checkpoint was completed during the run"

    def _start(self) -> list[str]:
        return toolbox.call("counters:start", _DBPATH, self.mongod.program(), *self.mongod.arguments())
