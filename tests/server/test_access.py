"""Without the token nothing is served, and a visitor gets nothing of another's."""

import re
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from websockets.exceptions import InvalidStatus

from dra_core import io
from dra_core.errors import DraError
from dra_core.features.importing import drafts
from dra_core.resources import APP
from dra_core.server.routes import PLOTLY, QUIT, download_address
from dra_core.server.site import Site
from dra_core.store import Workspace
from dra_core.store.limits import Limits
from tests.running import DRA, App, until
from tests.support import simulated
from tests.visitor import Visitor

pytestmark = pytest.mark.slow

PRIVATE = b"the private bytes"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    app = App(tmp_path_factory.mktemp("shared"), "--max-upload-mb", 1, "--max-visitors", 20, "--jobs", 1, shared=True)
    yield app
    app.stop()


@pytest.fixture(params=["own", "shared"])
def either(request):
    return request.getfixturevalue("app" if request.param == "own" else "server")


def workspace_of(app, visitor):
    """Makes the visitor's workspace by asking for a file in it."""
    assert visitor.get("/dra/download/runs/none").status_code == 404
    folder = app.root / "visitors" / visitor.cookie.partition("=")[2].partition(".")[0]
    return Workspace(folder) if folder.exists() else app.workspace


def exported(workspace):
    path = workspace.scratch("exports") / "table.csv"
    path.write_bytes(PRIVATE)
    return download_address(workspace, path)


def test_nothing_is_served_without_the_token(either):
    visitor = Visitor(either)
    script = re.search(r'src="\.?(/static/[^"]+)"', visitor.get("/").text)[1]
    download = exported(workspace_of(either, visitor))
    served = ["/", "/explore", script, PLOTLY, "/_stcore/health", "/_stcore/host-config", download]
    statuses = dict.fromkeys(served, 200) | {"/media/0123.png": 404}  # the app keeps nothing in the media store
    name = visitor.cookie.partition("=")[0]
    for path, status in statuses.items():
        assert visitor.get(path).status_code == status, path
        for attempt in ({}, {"params": {"token": "wrong"}}, {"params": {"token": ""}}, {"cookies": {name: "ab.cd"}}):
            answer = requests.get(either.url + path, **attempt)
            assert (answer.status_code, "set-cookie" in answer.headers) == (403, False), (path, attempt)
            assert "needs its link" in answer.text


def test_the_token_is_no_cookie(either):
    name = Visitor(either).cookie.partition("=")[0]
    assert requests.get(either.url, cookies={name: either.token}).status_code == 403


def test_an_upload_needs_the_token(either):
    visitor = Visitor(either)
    assert visitor.upload(b"counts").status_code == 204
    refused = visitor.upload(b"counts", with_pass=False)
    assert refused.status_code == 403 and "needs its link" in refused.text


def test_the_websocket_needs_the_token_and_our_own_page(either):
    visitor = Visitor(either)
    assert visitor.look("train").texts
    for headers in ({"cookie": ""}, {"origin": "http://127.0.0.1:1"}):
        with pytest.raises(InvalidStatus, match="403"):
            visitor.connect(headers)


def test_the_link_loses_its_token_and_keeps_its_view(app):
    answer = requests.get(f"{app.url}/explore?colour=a+b&token={app.token}", allow_redirects=False)
    assert answer.headers["location"] == "/explore?colour=a+b"
    assert "httponly" in answer.headers["set-cookie"].lower() and app.token not in answer.headers["set-cookie"]
    sly = requests.get(f"{app.url}//elsewhere/?token={app.token}", allow_redirects=False)
    assert not urlsplit(sly.headers["location"]).netloc


def test_the_own_app_answers_only_to_a_loopback_name(app):
    visitor = Visitor(app)
    for host, status in (("localhost", 200), ("rebound.invalid", 403)):
        answer = requests.get(app.url, headers={"host": f"{host}:{app.port}", "cookie": visitor.cookie})
        assert answer.status_code == status


def listening(app):
    processes = [app.process, *app.workers()]
    return [tuple(c.laddr) for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN]


def test_one_loopback_port_is_all_that_opens(app):
    assert until(app.workers)
    assert listening(app) == [("127.0.0.1", app.port)]


def test_streamlit_run_is_as_private(start_app, tmp_path):
    command = (sys.executable, "-m", "streamlit", "run", str(APP / "app.py"), "--server.headless=true", "--server.port")
    app = start_app(command=command, cwd=tmp_path)
    assert listening(app) == [("127.0.0.1", app.port)]
    assert requests.get(app.url).status_code == 403
    assert "no data yet" in " ".join(Visitor(app).look("export").texts).lower()


def test_a_start_that_cannot_work_gives_one_message(tmp_path):
    command = [*DRA, "--no-browser", "--port", "0", "--workspace", tmp_path, "--cluster", tmp_path / "absent.json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, f"dra: There is no scheduler file {tmp_path / 'absent.json'}.\n")


def test_a_full_server_says_so_and_keeps_those_it_has(tmp_path):
    here = Site(tmp_path, Limits(), visitors=1)
    first, second = ({here.cookie_name: here.new_cookie()} for _ in range(2))
    theirs = here.workspace(first)
    with pytest.raises(DraError, match="server is full"):
        here.workspace(second)
    assert here.workspace(first) == theirs
    assert Site(tmp_path).visitor(first) is None and Site(tmp_path).token != here.token


def test_downloads_stay_inside_the_workspace(app):
    visitor = Visitor(app)
    exported(app.workspace)
    for path in ("server/token", "scratch/%2e%2e/server/key", "runs/..%2fserver%2ftoken", "scratch", "runs/%00"):
        assert visitor.get(f"/dra/download/{path}").status_code in (400, 404), path


def test_a_visitor_gets_nothing_of_anothers(server):
    owner, other = Visitor(server), Visitor(server)
    theirs = workspace_of(server, owner)
    dataset = theirs.add_dataset(io.tidy(simulated(30, 20)), "Unpublished")
    run = theirs.new_run("training", dataset)
    run.cancel()
    view = f"data={dataset.id}&run={run.id}"
    assert "Unpublished" in " ".join(owner.look("train", view).texts)
    for screen in ("", "train", "explore", "compare", "export"):
        assert "Unpublished" not in " ".join(other.look(screen, view).texts)

    for address in (exported(theirs), download_address(theirs, run.path("run.json"))):
        assert owner.get(address).status_code == 200
        assert other.get(address).status_code == 404
        around = address.replace("/download/", f"/download/runs/%2e%2e/%2e%2e/{theirs.root.name}/")
        assert other.get(around).status_code in (400, 404)
    name, _, value = other.cookie.partition("=")
    forged = {name: f"{theirs.root.name}.{value.partition('.')[2]}"}
    assert requests.get(server.url + exported(theirs), cookies=forged).status_code == 403


def test_a_visitor_cannot_open_the_servers_paths(app, server, tmp_path):
    def offers_path(app):
        groups = Visitor(app).look().of("button_group")
        return any("path" in option.content.lower() for group in groups for option in group.options)

    assert offers_path(app) and not offers_path(server)
    simulated(30, 20).write_h5ad(tmp_path / "servers.h5ad")
    with pytest.raises(DraError, match="only uploaded files"):
        drafts.read(drafts.Draft.new(workspace_of(server, Visitor(server))), [tmp_path / "servers.h5ad"], {})


def test_neither_a_visitor_nor_another_page_can_quit(app, server):
    assert "Quit" not in Visitor(server).look().texts
    assert Visitor(server).http.post(server.url + QUIT).status_code == 403
    assert requests.post(app.url + QUIT).status_code == 403
    assert Visitor(app).http.post(app.url + QUIT, headers={"origin": server.url}).status_code == 403
    Visitor(app).get(QUIT)  # as a link or a picture would
    assert "Quit" in Visitor(app).look().texts and Visitor(server).look().texts


def test_a_visitor_keeps_their_workspace_over_a_restart_and_a_second_join(server):
    visitor = Visitor(server)
    address = exported(workspace_of(server, visitor))
    server.restart()
    visitor.get(f"/?token={server.token}")
    assert visitor.get(address).content == PRIVATE


def test_an_upload_past_the_limit_is_refused(server):
    assert Visitor(server).upload(bytes(1_100_000)).status_code == 413


def test_a_second_start_points_to_the_first(app):
    second = App(app.root)
    assert second.process.wait(60) == 0
    assert second.link == app.link
