"""A stand-in for the Hugging Face Hub on a loopback port, for the real client to talk to."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

API = r"/api/(?:models|datasets)/([^/]+/[^/]+)(?:/(revision|tree)/([^/]+)(?:/(.*))?)?"
FILE = r"(?:/datasets)?/([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)"


class Hub(ThreadingHTTPServer):
    """`repositories` maps a name to its commits, and each commit to its files' contents."""

    def __init__(self, repositories, branches, gated=(), refused=()):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repositories, self.branches, self.gated = repositories, branches, gated
        self.refused = refused
        self.url, self.downloads = f"http://127.0.0.1:{self.server_port}", []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        found = re.fullmatch(API, path) or re.fullmatch(FILE, path)
        if found and found[1] in hub.refused:
            return self.reply(hub.refused[found[1]])
        if not found or found[1] not in hub.repositories:
            return self.reply(404, **{"X-Error-Code": "RepoNotFound"})
        name, verb, revision, file = found.groups()
        commit = hub.branches.get(revision or "main", revision)
        if (files := hub.repositories[name].get(commit)) is None:
            return self.reply(404, **{"X-Error-Code": "RevisionNotFound"})
        oids = {key: hashlib.sha1(content).hexdigest() for key, content in files.items()}
        if verb == "resolve":
            if name in hub.gated:
                return self.reply(403, **{"X-Error-Code": "GatedRepo"})
            if file not in files:
                return self.reply(404, **{"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
            if self.command == "GET":
                hub.downloads.append(file)
            return self.reply(200, files[file], ETag=f'"{oids[file]}"', **{"X-Repo-Commit": commit})
        if verb == "tree":
            listed = [key for key in files if key.startswith(file or "")]
            body = [dict(type="file", path=k, size=len(files[k]), oid=oids[k]) for k in listed]
        else:
            body = dict(id=name, sha=commit, siblings=[dict(rfilename=key) for key in files])
        self.reply(200, json.dumps(body).encode())

    do_HEAD = do_GET

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def run_python(code, endpoint, home):
    """Run `code` in a new process: the client reads its endpoint and cache folder on import."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    settings = dict(HF_ENDPOINT=endpoint, HF_HOME=str(home / "hf"), NO_PROXY="127.0.0.1")
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=inherited
        | settings
        | dict(HF_HUB_DISABLE_TELEMETRY="1", HF_UPDATE_DOWNLOAD_COUNTS="0"),
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
