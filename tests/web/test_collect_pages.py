"""The workers' page and the owner's, in a real browser."""

import json
import re
from html import escape
from urllib.parse import parse_qs, urlencode

import numpy as np
import pytest
from browsing import wait_until_drawn
from collecting import Person
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from cross3dvg.annotation import overview, workers
from cross3dvg.web.access import Access
from cross3dvg.web.collect import collect_app
from cross3dvg.web.set_rooms import SetRooms

MARKUP = "<img src=x onerror=alert()>"
PHONE = {"width": 375, "height": 700}


@pytest.fixture
def site(serve):
    return lambda project, platforms=(): serve(collect_app(project, SetRooms(project.set), Access(), platforms))


def write(page, sentence):
    expect(page.locator("#text")).to_be_focused()
    page.keyboard.type(sentence)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#ending-title")).to_have_text("Nothing to do just now")


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_describe_fail_describe_again_accept_and_export(open_project, site, new_page):
    project = open_project([f"chair {MARKUP}"], per_object=1)
    owner = new_page(f"{site(project)}/#token={project.owner_token}", PHONE)
    links = []
    for name in ("writer", f"reader {MARKUP}"):
        owner.get_by_label("Name", exact=True).fill(name)
        owner.keyboard.press("Enter")
        links.append(owner.get_by_label(f"Link for {name}").input_value())
    assert project.owner_token not in owner.url

    writer = new_page(links[0])
    expect(writer.locator("#subject")).to_have_text(f"11chair {MARKUP}")
    write(writer, f"a thing somewhere {MARKUP}")

    reader = new_page(links[1], PHONE)
    expect(reader.locator("#description")).to_have_text(f"a thing somewhere {MARKUP}")
    expect(reader.locator(".tag")).to_have_text([f"11chair {MARKUP}"])
    assert fits_its_window(reader)
    reader.get_by_label("No match").check()
    reader.get_by_role("button", name="Submit").click()
    expect(reader.locator("#subject")).to_contain_text("chair")
    reader.get_by_role("button", name="Skip").click()
    expect(reader.locator("#again")).to_be_visible()

    writer.get_by_role("button", name="Look for more").press("Enter")
    write(writer, "the only chair in the room")
    reader.get_by_role("button", name="Look for more").press("Enter")
    expect(reader.locator("#filter")).to_be_focused()
    reader.keyboard.type("11\n")
    expect(reader.locator(".tag.target")).to_contain_text("11")
    reader.keyboard.press("Control+Enter")
    expect(reader.locator("#ending-text")).to_contain_text("You finished 2 tasks")

    owner.reload()
    expect(owner.locator("#recent .badge")).to_have_text(["Accepted", "Failed"])
    assert fits_its_window(owner)
    assert [page.locator("img[src=x]").count() for page in (owner, writer, reader)] == [0, 0, 0]
    owner.get_by_role("button", name="Export to the set").click()
    expect(owner.locator("#outcome")).to_contain_text("Wrote 1 description")
    with owner.expect_download() as download:
        owner.get_by_role("button", name="Download JSON").click()
    (record,) = json.loads(download.value.path().read_text())
    assert [record] == json.loads((project.set.folder / "collected.json").read_text())
    assert (record["object_id"], record["description"]) == ("11", "the only chair in the room")
    towards_chair = np.subtract([0, -0.5, 0.3], record["viewpoint"]["position"])
    assert record["viewpoint"]["direction"] == pytest.approx(towards_chair / np.linalg.norm(towards_chair), abs=1e-3)


def test_a_reload_or_a_dropped_connection_keeps_the_draft(open_project, site, new_page):
    project = open_project()
    page = new_page(f"{site(project)}/work?invite={workers.invite(project, 'writer').secret}")
    expect(page.locator("#text")).to_be_focused()
    with page.expect_response("**/draft"):
        page.keyboard.insert_text("the chair")
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator("#text")).to_have_value("the chair")

    page.route("**/draft", lambda route: route.abort())
    page.locator("#text").fill("the chair on the floor")
    page.reload()
    expect(page.locator("#text")).to_have_value("the chair on the floor")

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route("**/answer", lose_the_reply)
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#connection")).to_contain_text("No connection")
    page.unroute_all(behavior="wait")
    expect(page.locator("#ending-text")).to_contain_text("You finished 1 task.")
    assert overview.report(project)["descriptions"]["pending"] == 1


def test_the_owner_inspects_what_was_set_aside_blocks_a_worker_and_audits(open_project, site, new_page):
    project = open_project(max_failures=1)
    writer = Person(project, "writer")
    writer.answer()
    Person(project, "reader").answer(object_id=0)
    theirs = [{"scene_id": "flat", "object_id": 11, "description": text} for text in ("a seat", "the chair")]
    (project.set.folder / "theirs.json").write_text(json.dumps(theirs))
    url = site(project)
    page = new_page(f"{url}/#token={project.owner_token}")
    page.locator("#aside button").press("Enter")
    expect(page.locator("#attempts")).to_contain_text("The verifier picked floor 0.")
    wait_until_drawn(page)
    expect(page.locator(".tag.target")).to_be_visible()
    page.get_by_role("button", name="Drop the object").click()
    expect(page.locator("#aside .badge")).to_have_text("Dropped")

    page.get_by_role("button", name="Block").first.press("Enter")
    expect(page.get_by_role("button", name="Unblock")).to_be_focused()
    expect(new_page(f"{url}/work?invite={writer.shift.invitation.secret}").locator("#ending")).to_contain_text("ended")

    page.locator("#audit select").select_option("theirs")
    page.get_by_label("In each sample").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#audits")).to_contain_text("0 of 1 answered")
    crowd = workers.invite(project, "batch", "crowd", quota=2, code="THANKS")
    auditor = new_page(f"{url}/work?invite={crowd.secret}&worker=W1")
    for done in range(2):
        expect(auditor.locator("#progress")).to_contain_text(f"{done} of 2")
        expect(auditor.locator("#form")).to_have_attribute("aria-busy", "false")
        auditor.get_by_role("radio", name=re.compile("Needs revising|chair")).check()
        auditor.keyboard.press("Control+Enter")
    expect(auditor.locator("#code")).to_have_text("THANKS")
    page.reload()
    expect(page.locator("#audits dd")).to_have_text(["100%", "100%"])


def test_a_task_framed_by_a_mock_of_mechanical_turk(open_project, site, serve, new_page):
    handed_in = []

    def frame(request):
        return HTMLResponse(f'<iframe width=860 height=600 src="{escape(request.query_params["src"])}"></iframe>')

    async def external_submit(request):
        handed_in.append(parse_qs((await request.body()).decode()))
        return HTMLResponse("<p id=received>Received</p>")

    mock = serve(
        Starlette(routes=[Route("/", frame), Route("/mturk/externalSubmit", external_submit, methods=["POST"])])
    )
    project = open_project()
    link = f"{site(project, [mock])}/work?invite={workers.invite(project, 'batch', 'mturk', quota=1).secret}"

    def open_task(**query):
        return new_page(f"{mock}/?{urlencode({'src': f'{link}&{urlencode(query)}'})}").frame_locator("iframe")

    preview = open_task(assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE", hitId="H1")
    expect(preview.locator("#problem")).to_contain_text("Accept the task")
    expect(preview.locator("#submit")).to_be_disabled()
    assert overview.report(project)["workers"] == []

    task = open_task(assignmentId="3XYZ", hitId="H1", workerId="A1B2", turkSubmitTo=f"{mock}/")
    task.locator("#text").fill("the only chair in the room")
    task.locator("#submit").click()
    task.get_by_role("button", name="Hand in").click()
    expect(task.locator("#received")).to_be_visible()
    (shift,) = overview.completion_codes(project)
    assert (shift["worker"], shift["assignment"]) == ("A1B2", "3XYZ")
    assert handed_in == [{"assignmentId": ["3XYZ"], "completionCode": [shift["completion_code"]], "tasks": ["1"]}]
