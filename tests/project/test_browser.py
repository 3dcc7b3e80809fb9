"""JupyterLab in a real browser, with a model that is not stored."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat
import pytest
import requests
from nbformat.v4 import new_code_cell, new_notebook

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def jupyterlab(folder, notebook, width=1280):
    from playwright.sync_api import sync_playwright

    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        url, token = f"http://127.0.0.1:{free.getsockname()[1]}", secrets.token_hex()
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += [f"--port={url.rpartition(':')[2]}", "--LabApp.expose_app_in_browser=True"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    private = {f"JUPYTER_{name}_DIR": str(folder / f".{name}") for name in ("CONFIG", "RUNTIME")}
    env = os.environ | private | {"JUPYTER_TOKEN": token}
    with subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with suppress(requests.ConnectionError):
                    requests.get(f"{url}/api")
                    break
                time.sleep(0.1)
            with sync_playwright() as driver:
                browser = driver.chromium.launch(
                    executable_path=shutil.which("chromium"), args=QUIET
                )
                page = browser.new_page(viewport={"width": width, "height": 1600})
                page.set_default_timeout(180_000)
                page.goto(f"{url}/lab/tree/{notebook}?token={token}")
                page.get_by_text("| Idle").wait_for()
                yield page
        finally:
            server.terminate()


@pytest.mark.slow
def test_score_save_browse_and_make_a_mistake(tiny_folder, tmp_path, monkeypatch):
    from playwright.sync_api import expect

    monkeypatch.delenv("STATEBENCH_FIGURES")
    cells = [
        f"import statebench_nb as sb\nstudy = sb.Study({str(tiny_folder)!r}, max_tokens=600)",
        "scores = study.score(study.rows)",
        "flips = sb.compare(scores)\nstudy.save(sb.plot.flips(flips), 'gap')",
        "sb.show.behind(flips, scores)",
        "study.score(study.rows, './no/such/model')",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        new_notebook(cells=list(map(new_code_cell, cells)), metadata=kernel), tmp_path / "n.ipynb"
    )
    with jupyterlab(tmp_path, "n.ipynb") as page:
        page.evaluate("() => { window.jupyterapp.commands.execute('notebook:run-all-cells') }")
        error = page.locator(
            "[data-mime-type='application/vnd.jupyter.stderr']", has_text="ModelError"
        )
        assert len(error.inner_text().strip().splitlines()) == 1

        page.locator(".widget-dropdown select").select_option(index=1)
        shown = page.locator(".widget-html:has(pre)")
        before = shown.inner_text()
        page.locator(".widget-dropdown select").first.select_option(index=2)
        expect(shown).not_to_have_text(before, use_inner_text=True, timeout=30_000)

        page.get_by_role("link", name="csv").click()
        page.locator(".jp-CSVViewer").wait_for()
