"""The same pipeline from Python. Usage: pipeline.py POSTS.jsonl [ENCODER]"""

import sys

import tadcli

encoder = sys.argv[2] if len(sys.argv) > 2 else None

posts = tadcli.slice(sys.argv[1], ratio=0.4)
base = tadcli.train(posts, encoder=encoder)
adapted = tadcli.adapt(posts, model=base)
adapted.save("adapted")

for row in tadcli.eval([tadcli.predict(posts, base), tadcli.predict(posts, adapted)]):
    if row["kind"] == "score":
        scores = f"accuracy {row['accuracy']:.1%}, macro-F1 {row['macro_f1']:.1%}"
        print(f"{row['model']:<14}{row['slice']}  {scores}")
