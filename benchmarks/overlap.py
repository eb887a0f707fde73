"""Comparing the slices' words, beside scikit-learn merely counting them."""

from benchmarks.harness import Bench, peer


def run(bench: Bench) -> None:
    for size in bench.sizes:
        posts, job = f"sliced-{size}.jsonl", f"overlap, {size:,} posts"
        bench.made(posts, f"tadcli slice {bench.posts(size).name} -o {posts}")
        peers = {"tadcli, from a pipe": f"cat {posts} | tadcli overlap"}
        if 100_000 < size <= 2_000_000:  # by default it counts the words of a sample
            peers["tadcli, no sampling"] = f"tadcli overlap --sample {size} {posts}"
        if size <= 2_000_000:
            peers["CountVectorizer"] = f"{peer('overlap_sklearn')} {posts}"
        bench.compare(job, f"tadcli overlap {posts}", peers)
