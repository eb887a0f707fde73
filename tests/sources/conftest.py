import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from click.testing import CliRunner

from tadcli.cli.collect import command
from tadcli.cli.terminal import with_flags
from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.sources.live import web


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run `collect` in this process. Content comes first, as text, bytes or JSON objects."""
    monkeypatch.chdir(tmp_path)
    notices = []
    handler = logging.Handler()
    handler.emit = lambda record: notices.append(with_flags(record.getMessage()))
    monkeypatch.setattr(log, "handlers", [handler])
    level = log.level
    log.setLevel(logging.INFO)

    def run(content, *flags, error=None):
        if isinstance(content, list):
            content = "".join(json.dumps(item) + "\n" for item in content)
        if content is not None:
            (tmp_path / "in").write_bytes(content.encode() if isinstance(content, str) else content)
        notices.clear()
        result = CliRunner().invoke(command, [*(["in"] if content is not None else []), *flags])
        if error is None:
            assert result.exception is None, (result.exception, notices, result.stderr)
        else:
            assert isinstance(result.exception, TadError), (result.exception, result.stdout)
            assert error in with_flags(str(result.exception))
        lines = [json.loads(line) for line in result.stdout_bytes.splitlines()]
        records = [line for line in lines if "_tadcli" not in line]
        return SimpleNamespace(
            records=records,
            texts=[record["text"] for record in records],
            said="\n".join([*notices, with_flags(str(result.exception or ""))]),
        )

    yield run
    log.setLevel(level)


@pytest.fixture
def server(monkeypatch):
    """A loopback server that gives its `replies` in turn: a body or (status, body, headers)."""
    state = SimpleNamespace(replies=[], requests=[], waits=[])
    monkeypatch.setattr(web, "sleep", state.waits.append)
    for variable in ("BLUESKY_APP_PASSWORD", "MASTODON_TOKEN"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("X_BEARER_TOKEN", "x-secret")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            request = SimpleNamespace(
                path=url.path,
                query=dict(parse_qsl(url.query)),
                token=self.headers["Authorization"],
                body=self.rfile.read(int(self.headers["Content-Length"] or 0)),
            )
            state.requests.append(request)
            reply = state.replies.pop(0)
            reply = reply(request) if callable(reply) else reply
            status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_POST = do_GET

        def log_message(self, *details):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}"
        state.flag = f"--base-url={state.url}"
        yield state
        http.shutdown()
