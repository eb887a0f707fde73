"""Usage: slice_duckdb.py POSTS OUT"""

import sys

import duckdb

source, target = sys.argv[1:]
duckdb.execute(
    """CREATE TABLE posts AS FROM read_ndjson(?,
    columns = {id: 'VARCHAR', text: 'VARCHAR', created_at: 'VARCHAR', label: 'VARCHAR'})""",
    [source],
)
[(cuts,)] = duckdb.sql(
    "SELECT quantile_disc(created_at, [0.4, 0.55, 0.7, 0.85]) FROM posts"
).fetchall()
duckdb.execute(
    """COPY (
        SELECT *,
            CASE WHEN created_at < $1 THEN 't0' WHEN created_at < $2 THEN 't1'
                WHEN created_at < $3 THEN 't2' WHEN created_at < $4 THEN 't3' ELSE 't4'
            END AS slice,
            CASE WHEN created_at >= $4 THEN 'test' WHEN created_at >= $1 THEN 'trans'
                ELSE CASE hash(lower(text)) % 10
                    WHEN 8 THEN 'val' WHEN 9 THEN 'test' ELSE 'train' END
            END AS split
        FROM posts ORDER BY created_at
    ) TO $5 (FORMAT json)""",
    [*cuts, target],
)
