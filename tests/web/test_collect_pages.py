"""The workers' page and the owner's, in a real browser."""

import json
import re
import time
from html import escape
from urllib.parse import parse_qs, urlencode

import numpy as np
import pytest
from browsing import served, wait_until_drawn
from collecting import counts, make_set, pair
from playwright.sync_api import expect
from sqlalchemy import select, update
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from cross3dvg.annotation import overview, workers
from cross3dvg.annotation.schema import Job, Text
from cross3dvg.files import write_json
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan
from cross3dvg.web.access import Access
from cross3dvg.web.collect import collect_app
from cross3dvg.web.set_rooms import SetRooms

MARKUP = "<img src=x onerror=alert()>"
IS_UNCOVERED = """(node) => {
  const { x, y, width, height } = node.getBoundingClientRect();
  return document.elementFromPoint(x + width / 2, y + height / 2) === node;
}"""
TINY = {"width": 320, "height": 480}
PHONE = {"width": 375, "height": 700}


@pytest.fixture
def site(serve):
    return lambda project, platforms=(): serve(collect_app(project, SetRooms(project), Access(), platforms))


def write(page, sentence):
    expect(page.locator("#text")).to_be_focused()
    page.keyboard.type(sentence)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#ending-title")).to_have_text("Nothing to do just now")


def link_for(project, url, name="writer"):
    return f"{url}/work?invite={workers.invite(project, name).secret}"


def stored(project):
    with project.database.reading() as session:
        return session.scalars(select(Text)).all()


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_describe_fail_describe_again_accept_and_export(open_project, database, site, new_page):
    project = open_project([f"chair {MARKUP}"], database, per_object=1)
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
    for answer in ("No match", "Several match"):
        assert reader.get_by_label(answer).evaluate(IS_UNCOVERED)
    reader.get_by_label("No match").check()
    reader.get_by_role("button", name="Submit").click()
    expect(reader.locator("#again")).to_be_visible()

    write(writer, "the only chair in the room")
    expect(reader.locator("#filter")).to_be_focused()
    reader.keyboard.type("11\n")
    expect(reader.locator(".tag.target")).to_contain_text("11")
    reader.keyboard.press("Control+Enter")
    expect(reader.locator("#ending-text")).to_contain_text("You finished 2 tasks")

    expect(owner.locator("#recent .badge")).to_have_text(["Accepted", "Failed"])
    assert fits_its_window(owner)
    assert [page.locator("img[src=x]").count() for page in (owner, writer, reader)] == [0, 0, 0]
    owner.get_by_label("File name").fill("first-round")
    owner.get_by_role("button", name="Export to the set").click()
    expect(owner.locator("#outcome")).to_contain_text("Wrote 1 description")
    with owner.expect_download() as download:
        owner.get_by_role("button", name="Download JSON").click()
    (record,) = json.loads(download.value.path().read_text())
    assert [record] == json.loads((project.set.folder / "first-round.json").read_text())
    assert (record["object_id"], record["description"]) == ("11", "the only chair in the room")
    towards_chair = np.subtract([0, -0.5, 0.3], record["viewpoint"]["position"])
    assert record["viewpoint"]["direction"] == pytest.approx(towards_chair / np.linalg.norm(towards_chair), abs=1e-3)


def test_a_reload_keeps_the_draft_and_the_view_it_was_written_from(open_project, site, new_page):
    project = open_project()
    page = new_page(link_for(project, site(project)), TINY)
    expect(page.locator("#text")).to_be_focused()

    def type_and_save(text):
        with page.expect_request("**/draft") as saved:
            page.locator("#text").fill(text)
        saved.value.response()
        return saved.value.post_data_json["viewpoint"]

    first_view = type_and_save("the chair")
    for _ in range(10):
        page.locator("canvas").press("ArrowLeft")
    turned_view = type_and_save("the chair on the left")
    assert np.dot(first_view["direction"], turned_view["direction"]) < 0.7
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator("#text")).to_have_value("the chair on the left")

    page.route("**/draft", lambda route: route.abort())
    page.locator("#text").fill("the chair on the left side")
    page.reload()
    expect(page.locator("#text")).to_have_value("the chair on the left side")
    page.locator("canvas").press("Home")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#ending-text")).to_contain_text("You finished 1 task.")
    for name, vector in stored(project)[0].viewpoint.items():
        assert vector == pytest.approx(turned_view[name], abs=1e-6)


def test_the_text_on_screen_is_stored_though_the_connection_drops_and_a_reply_is_lost(open_project, site, new_page):
    project = open_project()
    page = new_page(link_for(project, site(project)), TINY)

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route("**/answer", lose_the_reply, times=1)
    page.locator("#text").fill("the chair on the floor")
    page.context.route("**/answer", lambda route: route.abort())
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#connection")).to_contain_text("Your work is kept")
    expect(page.locator("html")).to_have_attribute("data-waiting", "")
    assert stored(project)[0].text == "the chair on the floor"
    page.locator("#text").fill("the chair on the floor, by itself")
    page.context.unroute_all(behavior="wait")
    expect(page.locator("#ending-text")).to_contain_text("You finished 1 task.")
    expect(page.locator("#connection")).to_be_hidden()
    assert [text.text for text in stored(project)] == ["the chair on the floor, by itself"]


def test_a_draft_written_offline_past_the_lease_returns_with_its_object(open_project, site, new_page):
    project = open_project()
    other, _ = pair(project)
    page = new_page(link_for(project, site(project), "traveller"), TINY)
    expect(page.locator("#text")).to_be_focused()
    page.context.set_offline(True)
    page.locator("#text").fill("written in a tunnel")
    with project.database.writing() as session:
        session.execute(update(Job).values(leased_until=0))
    other.skip()
    page.context.set_offline(False)
    expect(page.locator("#problem")).to_contain_text("Your draft is kept")
    page.get_by_role("button", name="Next task").click()
    expect(page.locator("#submit")).to_have_text("Submit")
    expect(page.locator("#text")).to_have_value("written in a tunnel")


def test_two_devices_show_the_newer_draft_and_the_second_to_submit_is_told(open_project, site, new_page):
    project = open_project()
    link = link_for(project, site(project))
    laptop, phone = new_page(link, TINY), new_page(link, TINY)
    phone.clock.set_system_time(time.time() - 3600)
    phone.reload()
    laptop.locator("#text").fill("the older draft of it")
    expect(phone.locator("#text")).to_have_value("the older draft of it")
    with phone.expect_response("**/draft"):
        phone.locator("#text").fill("the newer draft of it")
    laptop.reload()
    expect(laptop.locator("#text")).to_have_value("the newer draft of it")

    phone.route(re.compile("/tasks/[^/]+(/draft)?$"), lambda route: route.abort())
    phone.locator("#text").fill("something else on the phone")
    laptop.locator("#submit").click()
    expect(laptop.locator("#ending-text")).to_contain_text("You finished 1 task.")
    phone.locator("#submit").click()
    expect(phone.locator("#problem")).to_contain_text("already submitted “the newer draft of it”")
    expect(phone.locator("#text")).to_have_value("something else on the phone")


def test_a_double_click_skips_or_flags_one_task(open_project, site, new_page):
    project = open_project(["box"] * 5)
    page = new_page(link_for(project, site(project)), TINY)
    for name in ("Skip", "The box is wrong"):
        expect(page.locator("#text")).to_be_editable()
        expect(page.locator("#form")).to_have_attribute("aria-busy", "false")
        before = page.locator("#subject").text_content()
        page.get_by_role("button", name=name).click()
        expect(page.locator("#subject")).not_to_have_text(before)
        expect(page.locator("#form")).to_have_attribute("aria-busy", "false")
        # The second half of a double click, as it arrives when the server is quicker than the finger.
        page.get_by_role("button", name=name).hover()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    expect(page.locator("#form")).to_have_attribute("aria-busy", "false")
    (worker,) = overview.report(project)["workers"]
    assert (worker["skipped"], worker["flagged"]) == (1, 1)


def test_a_task_opens_on_a_view_that_shows_an_object_behind_a_partition(open_project, site, new_page, tmp_path):
    parts = [("floor", [0, 0, 0], [6, 4, 0.01], 3000), ("wall", [1.4, 0, 0.6], [0.05, 2.4, 1.2], 3000)]
    parts.append(("box", [1.65, 0, 0.15], [0.3, 0.3, 0.3], 600))
    rng = np.random.default_rng(0)
    points = np.concatenate([center + rng.uniform(-0.5, 0.5, (count, 3)) * size for _, center, size, count in parts])
    write_scan(tmp_path / "set/scans/flat.ply", Scan(points), np.repeat([0, 1, 2], [part[3] for part in parts]))
    objects = [{"label": label, "center": center, "size": size} for label, center, size, _ in parts]
    write_json(tmp_path / "set/objects/flat.json", objects)
    project = open_project()
    write(new_page(link_for(project, site(project)), TINY), "the box behind the partition")
    assert stored(project)[0].viewpoint["position"][0] > 1.45


def test_the_owner_corrects_and_approves_a_room_and_open_pages_follow(open_project, site, new_page):
    project = open_project(["trash can"])
    url = site(project)
    owner = new_page(f"{url}/#token={project.owner_token}")
    owner.get_by_role("button", name="Look them over before workers do").click()
    expect(owner.locator("#room-name")).to_have_text("flat")
    worker = new_page(link_for(project, url), TINY)
    expect(worker.locator("#ending-text")).to_contain_text("still looking the rooms over")

    def rename(old, new):
        owner.locator("#editor").get_by_role("button", name=old).click()
        owner.locator("#editor").get_by_label("Name").fill(new)
        owner.get_by_role("button", name="Save").click()
        expect(owner.locator("#editor").get_by_role("button", name=new)).to_be_visible()

    rename("trash can", "armchair")
    owner.get_by_role("button", name="Approve", exact=True).dblclick()
    expect(owner.locator("#rooms .badge")).to_have_text("Approved")
    expect(worker.locator("#subject")).to_have_text("11armchair")
    worker.locator("#text").fill("soft and wide")
    owner.locator("#rooms button").click()
    rename("armchair", "sofa")
    expect(worker.locator("#subject")).to_have_text("11sofa")
    expect(worker.locator("#text")).to_have_value("soft and wide")
    owner.get_by_role("button", name="Undo").click()
    expect(worker.locator("#subject")).to_have_text("11armchair")
    assert project.set.table("flat").labels == ("floor", "armchair")


def test_the_owner_inspects_drops_blocks_and_audits(open_project, site, new_page):
    project = open_project(max_failures=1)
    writer, reader = pair(project)
    for pick in (11, 0):
        writer.answer()
        reader.answer(object_id=pick)
    theirs = [{"scene_id": "flat", "object_id": 11, "description": text} for text in ("a seat", "the chair")]
    (project.set.folder / "theirs.json").write_text(json.dumps(theirs))
    url = site(project)
    page = new_page(f"{url}/#token={project.owner_token}")
    page.locator("#aside button").press("Enter")
    expect(page.locator("#attempts")).to_contain_text("The verifier picked floor 0.")
    wait_until_drawn(page)
    expect(page.locator(".tag.target")).to_be_visible()
    page.get_by_role("button", name="Drop the object").click()
    expect(page.locator("#outcome")).to_have_text("Nothing was changed.")
    assert counts(project, "descriptions")["accepted"] == 1
    page.once("dialog", lambda question: "1 accepted description" in question.message and question.accept())
    page.get_by_role("button", name="Drop the object").click()
    expect(page.locator("#aside .badge")).to_have_text("Dropped")
    expect(page.locator("#recent .badge")).to_have_text(["Dropped", "Dropped"])

    page.get_by_role("button", name="Block…").first.press("Enter")
    expect(page.locator("#work li")).to_have_count(2)
    page.get_by_role("button", name="Block writer").dblclick()
    expect(page.locator("#recent .badge")).to_have_text(["Writer blocked", "Writer blocked"])
    expect(page.get_by_role("button", name="Unblock", exact=True)).to_be_focused()
    expect(new_page(f"{url}/work?invite={writer.shift.invitation.secret}").locator("#ending")).to_contain_text("ended")

    page.context.set_offline(True)
    expect(page.locator("#connection")).to_have_text("The server cannot be reached.")
    page.context.set_offline(False)
    expect(page.locator("#connection")).to_be_hidden()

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
    expect(page.locator("#audits dd")).to_have_text(["100%", "100%"])


def test_both_pages_work_through_an_https_proxy(proxy_ports, browser, tmp_path):
    public, folder = f"https://localhost:{proxy_ports[0]}", make_set(tmp_path / "set", ["chair"])
    with (
        served("annotate", folder, "--public-url", public, port=proxy_ports[1]) as server,
        browser.new_context(ignore_https_errors=True, viewport=TINY) as context,
    ):
        page = context.new_page()
        page.goto(public)
        expect(page.locator("#connection")).to_contain_text("This needs the token")
        page.goto(f"{server.url}/#token={server.token}")
        page.locator("#invite").get_by_label("Name").fill("writer")
        page.keyboard.press("Enter")
        link = page.get_by_label("Link for writer").input_value()
        assert link.startswith(f"{public}/work?invite=")
        page.goto(link)
        write(page, "the only chair in the room")
        page.goto(public)
        expect(page.locator("#recent")).to_contain_text("the only chair in the room")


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
