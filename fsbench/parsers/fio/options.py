"""The options that a fio report states, as result columns."""

import re
from collections.abc import Mapping

from fsbench.parsers.figures import short_size

# These say where the work ran or how it was reported. As columns they would keep apart
# the very runs that are to be compared: `directory=/mnt/xfs` and `directory=/mnt/ext4`.
_NOT_THE_WORK = re.compile(
    r"name|description|numjobs|filename|filename_format|directory|opendir|unique_filename|randseed"
    r"|stonewall|wait_for(_previous)?|new_group|group_reporting|unified_rw_reporting|exec_p(re|ost)run"
    r"|write_\w*log|log_\w+|per_job_logs|(bw|iops)avgtime|\w*percentiles?(_list)?|significant_figures"
    r"|disk_util|exitall_on_error|unlink|allow_\w+"
)
_SIZE_OPTIONS = ("bs", "size", "filesize", "io_size")
_SIZE = re.compile(r"(\d{1,15})(?:([kmgt])b?|b)?", re.IGNORECASE)


def stated_threads(options: Mapping[str, str]) -> int | None:
    return int(options["numjobs"]) if re.fullmatch(r"\d{1,9}", options.get("numjobs", "")) else None


def stated_columns(options: Mapping[str, str], threads: int | None) -> dict[str, str]:
    columns = {"threads": str(threads)} if threads else {}
    for name, value in options.items():
        if _NOT_THE_WORK.fullmatch(name):
            continue
        if name in _SIZE_OPTIONS and "kb_base" not in options and (size := _SIZE.fullmatch(value)):
            value = short_size(int(size[1]) * 1024 ** " kmgt".index((size[2] or " ").lower()))
        # An option without a value, such as `time_based`, is switched on.
        columns[f"param_{name}"] = value or "1"
    return columns
