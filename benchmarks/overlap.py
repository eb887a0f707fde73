"""Comparing the slices' words, beside scikit-learn merely counting them."""

from benchmarks.harness import Bench, peer


def run(bench: Bench) -> None:
    for size in bench.sizes:
        posts, job = f"sliced-{size}.jsonl", f"overlap, {size:,} posts"
        bench.made(posts, f"tadcli slice {bench.posts(size).name} -o {posts}")
        counter = {"CountVectorizer": f"{peer('overlap_sklearn')} {posts}"}
        bench.compare(job, f"tadcli overlap {posts}", counter if size <= 2_000_000 else {})
        bench.show(job, "tadcli, from a pipe", bench.time(f"cat {posts} | tadcli overlap"))
        if 100_000 < size <= 2_000_000:  # by default it counts the words of a sample
            bench.show(
                job, "tadcli, no sampling", bench.time(f"tadcli overlap --sample {size} {posts}")
            )
