"""Ordering and slicing posts, beside pandas and DuckDB."""

from benchmarks.harness import Bench, peer


def run(bench: Bench) -> None:
    for size in bench.sizes:
        posts, job = bench.posts(size).name, f"slice, {size:,} posts"
        peers = {
            "tadcli, from a pipe": f"cat {posts} | tadcli slice --ratio 0.4 > sliced.out",
            "DuckDB": f"{peer('slice_duckdb')} {posts} sliced.out",
        }
        if size <= 2_000_000:  # beyond that pandas needs tens of gigabytes
            peers["pandas"] = f"{peer('slice_pandas')} {posts} sliced.out ujson"
            peers["pandas, pyarrow reader"] = f"{peer('slice_pandas')} {posts} sliced.out pyarrow"
        bench.time(f"tadcli slice {posts} > sliced.out")  # warms the file cache for every tool
        bench.compare(job, f"tadcli slice --ratio 0.4 {posts} > sliced.out", peers)
        (bench.work / "sliced.out").unlink()
