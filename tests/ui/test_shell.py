"""What surrounds every screen, in Chromium: the data set's name, Storage, and downloads."""

from playwright.sync_api import expect

from dra_core import io
from dra_core.features import importing
from dra_core.model import devices
from tests.running import gone, until
from tests.support import simulated
from tests.visitor import Visitor

SLY = (
    "![x](http://127.0.0.1:1/x.png) **b** <i>i</i> $a$ :red[r] :smile: www.a.invalid a@b.invalid -> `c` :material/add:"
)


def test_storage_shows_names_as_text_and_deletes(app, visit):
    kept, doomed = (importing.add(app.workspace, io.tidy(simulated(40, 30)), title) for title in ("Kept", SLY))
    broken = app.workspace.new_run("training", kept)
    broken.path("run.json").write_text("{")
    page = visit(app, "train")
    page.get_by_role("button", name="Storage").click()

    row = page.locator(f".st-key-stored-{doomed.id}")
    expect(row).to_contain_text(SLY)
    expect(row.locator("strong *")).to_have_count(0)
    expect(page.get_by_role("dialog")).to_contain_text("run.json is damaged")
    row.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Yes, delete").click()
    expect(row).to_have_count(0)
    until(lambda: app.workspace.datasets() == [kept])

    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    expect(page.locator(".st-key-corner")).to_contain_text("Kept")


def test_quit_ends_the_app_and_its_workers(app, page):
    processes = [app.process, *until(app.workers)]
    page.get_by_role("button", name="Quit").click()
    page.get_by_role("button", name="Quit now").click()
    expect(page.get_by_role("heading")).to_have_text("DR-A Studio has stopped")
    until(lambda: all(map(gone, processes)) and app.process.poll() is not None)


def test_a_link_to_what_is_not_here_and_a_damaged_log_are_named(app):
    older, newer = (importing.add(app.workspace, io.tidy(simulated(40, 30)), title) for title in ("Older", "Newer"))
    (run := app.workspace.new_run("training", older)).cancel()
    visitor = Visitor(app)

    def said(query):
        return " ".join(visitor.look("train", query).texts)

    assert "The run of that link is not here" in said(f"data={older.id}&run=gone")
    assert "The data set of that link is not here" in said("data=gone")
    assert "not here" not in said(f"run={run.id}") and f"data={older.id}" in visitor.screen.query

    path = newer.path("info.jsonl")
    newer.update(title="Newest")
    path.write_bytes(path.read_bytes().replace(b"Newest", b"Newesu"))
    assert "info.jsonl is damaged: 1 line cannot be read" in said(f"data={newer.id}")
    (button,) = (button for button in visitor.screen.of("button") if button.label == "Go on without it")
    assert "damaged" not in " ".join(visitor.act({button.id: True}).texts)


def test_only_devices_that_are_present_are_offered(app):
    def offered():
        boxes = Visitor(app).look("train").of("selectbox")
        return next(list(box.options) for box in boxes if box.label == "Device")

    importing.add(app.workspace, io.tidy(simulated(40, 30)), "Small")
    until(lambda: offered() == ["auto", *devices.present()])
