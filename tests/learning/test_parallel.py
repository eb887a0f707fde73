import socket

import numpy as np
from shell import jsonl, parse, sh
from tiny import accuracy

from tadcli.learning.methods import adapt, train
from tadcli.models.model import Model
from tadcli.models.settings import ALL, Settings


def on_two_processes(options, posts, folder):
    (folder / "posts.jsonl").write_text(jsonl(posts))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} -m tadcli"
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    done = sh(f"{launch} {options} posts.jsonl", folder, env=loopback)
    assert [post["id"] for post in parse(done.stdout)] == [post["id"] for post in posts]
    (saved,) = (folder / "models").iterdir()
    return Model.load(saved)


def test_two_processes_reach_the_weights_that_one_does(drifting, tmp_path):
    shared = on_two_processes("train --encoder linear --batch-size 31", drifting, tmp_path)
    for name, alone in (
        train(drifting, Settings("linear", batch_size=31)).members[0].weights.items()
    ):
        assert np.allclose(shared.members[0].weights[name], alone, atol=1e-3)


def test_two_processes_adapt_an_encoder_as_well_as_one(drifting, tiny_bert, tmp_path):
    options = f"adapt --encoder {tiny_bert} --epochs 4 --layers all --learning-rate 1e-2"
    shared = on_two_processes(options, drifting, tmp_path)
    alone = adapt(drifting, settings=Settings(tiny_bert, epochs=4, layers=ALL, learning_rate=1e-2))
    assert accuracy(alone, drifting, "t1") > 0.8
    assert abs(accuracy(shared, drifting, "t1") - accuracy(alone, drifting, "t1")) < 0.04


def test_processes_cannot_share_standard_input(tmp_path):
    ranks = {"MASTER_ADDR": "127.0.0.1", "WORLD_SIZE": "2", "RANK": "0"}
    assert "Name a file" in sh("tadcli train", tmp_path, status=2, env=ranks).stderr
