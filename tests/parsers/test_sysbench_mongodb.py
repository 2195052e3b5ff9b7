from pytest import approx

from fsbench.parsers.sysbench_mongodb import parse_sysbench_mongodb
from tests.parsers.support import row, series

# Made-up figures in the original's layout.
LOAD = """Thread[main,5,main]Application Parameters
Thread[main,5,main]  2 collections
Thread[main,5,main]  8 writer thread(s)
Thread[main,5,main]  1,000,000 documents per collection
Thread[Thread-2,5,main]2,000,000 inserts : 1,000 seconds : cum ips=2,000.00 : int ips=1,500.25
Thread[main,5,main]Done!
"""
RUN = """Thread[main,5,main]Application Parameters
Thread[main,5,main]  writer threads           = 64
Thread[Thread-9,5,main]10 seconds : cum tps=1,000.00 : int tps=1,000.00 : cum ips=0.00 : int ips=0.00 : writers=64
Thread[Thread-9,5,main]20 seconds : cum tps=2,000.00 : int tps=3,000.00 : cum ips=0.00 : int ips=0.00 : writers=64
Thread[main,5,main]Done!
"""


def test_both_phases_in_one_log_whose_last_lines_are_repeated():
    load, run = parse_sysbench_mongodb(LOAD + RUN + RUN.splitlines(True)[2])
    assert (load.phase, row(load, "insert").ops, row(load).duration_s) == ("load", 2e6, 1000)
    assert load.stated == {"threads": "8", "param_collections": "2", "param_documents": "1000000"}
    assert (run.phase, row(run, "transaction").ops_per_s, run.stated["threads"]) == ("run", 2000, "64")
    assert series(run, "ops_per_s") == [1000, 3000]


def test_a_locale_with_decimal_commas():
    (load,) = parse_sysbench_mongodb(LOAD.translate(str.maketrans(",.", ".,")))
    assert (row(load).ops_per_s, row(load).duration_s, series(load, "ops_per_s")) == (2000, 1000, [1500.25])


def test_interval_latencies_are_weighted_by_transactions():
    text = RUN.replace("writers=64", "cum excp=1 : int lat=8.00", 1).replace(
        "writers=64", "cum excp=2 : int lat=4.00"
    )
    (run,) = parse_sysbench_mongodb(text)
    assert (row(run).lat_mean_us, row(run).errors) == (approx(5000), 2)


def test_a_lost_worker_warns_and_a_missing_end_fails():
    trace = 'Exception in thread "Thread-3" com.mongodb.DuplicateKeyException\n'
    (run,) = parse_sysbench_mongodb(RUN.replace("Thread[main,5,main]Done", trace + "Done"))
    assert "DuplicateKey" in run.warnings[0]
    assert "Done!" in parse_sysbench_mongodb(RUN.replace("Done!", ""))[0].failure


def test_the_tsv_twin():
    table = "tot_inserts\telap_secs\tcum_ips\tint_ips\tmore\n500\t10\t50.00\t50.00\n800\t20\t40.00\t30.00\n"
    (load,) = parse_sysbench_mongodb(table)
    assert (load.phase, row(load).ops, row(load).ops_per_s) == ("load", 800, 40)
    assert parse_sysbench_mongodb(table[:-3])[0].failure
