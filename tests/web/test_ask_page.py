"""The Ask page, in a real browser."""

import io
import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from browsing import wait_until_drawn
from collecting import make_set
from PIL import Image
from playwright.sync_api import expect

from cross3dvg.files import write_json
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.tables import table_from_records
from cross3dvg.scans.reading import read_scan
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan
from cross3dvg.synthetic.demo_room import demo_objects, demo_room
from cross3dvg.web.access import Access
from cross3dvg.web.ask import ask_app
from cross3dvg.web.library import Library

PHONE = {"width": 320, "height": 600}


def thing(id, label, x, y, size=(0.5, 0.5, 0.9), floor=0):
    return {"id": id, "label": label, "center": [x, y, floor + size[2] / 2], "size": list(size)}


OFFICE = [thing(n, "chair", n % 4 - 1.5, n // 4 * 2 - 1) for n in range(8)] + [thing(8, "table", 0, 0, (3.5, 1, 0.7))]
BEDROOM = [thing(0, "bed", 0, 0, (2, 1.5, 0.6)), thing(1, "lamp", 1.6, 0.5, (0.3, 0.3, 1.4))]


@pytest.fixture
def site(grounder, serve, tmp_path):
    def start(*sources, token=None, options=None, **tables):
        for name, objects in tables.items():
            write_json(tmp_path / f"{name}.json", objects)
        library = Library.of(grounder, [*sources, *(tmp_path / f"{name}.json" for name in tables)], **options or {})
        return serve(ask_app(library, Access(), token)), library

    return start


def ask(page, text):
    with page.expect_response("**/answer"):
        page.fill("#sentence", text)
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")


def drop(page, *paths):
    """As the system's file manager does, so folders come as folders."""
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 100, "y": 200, "data": data})


def pixels(page):
    wait_until_drawn(page)
    page.evaluate("document.querySelectorAll('.stage > :not(canvas)').forEach((node) => (node.style.opacity = 0))")
    picture = page.locator("canvas").screenshot()
    return np.asarray(Image.open(io.BytesIO(picture)).convert("RGB")).astype(int)


def blue(page):
    red, _, blue = np.moveaxis(pixels(page), -1, 0)
    return (blue - red > 70).sum()


def test_ask_a_real_scan_and_see_its_box_and_photographs(site, new_page, raw):
    frames = {"frames": raw / "scannet/posed_images/scene0000_00"}
    page = new_page(site(raw / "scannet/scans/scene0000_00", options=frames)[0])
    assert (pixels(page).mean(2) > 90).mean() > 0.1, "the room is not on screen"
    ask(page, "the bed")
    expect(page.locator(".tag.match .label")).to_have_text("bed")
    page.locator("#photos button").first.press("Enter")
    assert page.locator("dialog img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 960


def test_each_scan_keeps_its_sentence_answer_and_view(site, new_page):
    page = new_page(site(bedroom=BEDROOM, office=OFFICE)[0])
    ask(page, "the bed")
    page.select_option("#scan", "office")
    expect(page.locator("#sentence")).to_have_value("")
    expect(page.locator("#answer")).to_be_hidden()
    wait_until_drawn(page)
    page.locator("canvas").press("ArrowLeft")
    with page.expect_request("**/answer") as before:
        ask(page, "the table")
    page.select_option("#scan", "bedroom")
    expect(page.locator("#sentence")).to_have_value("the bed")
    expect(page.locator(".tag.match .label")).to_have_text("bed")
    page.select_option("#scan", "office")
    expect(page.locator(".tag.match .label")).to_have_text("table")
    with page.expect_request("**/answer") as after:
        page.reload()
    assert after.value.post_data_json == before.value.post_data_json
    expect(page.locator(".tag.match .label")).to_have_text("table")


def test_a_set_is_counted_a_choice_survives_orbiting_and_nothing_is_lit_for_nothing(site, new_page):
    page = new_page(site(office=OFFICE)[0])
    ask(page, "the chairs")
    expect(page.locator("#verdict")).to_have_text("8 objects fit.")
    expect(page.locator("#matches li")).to_have_count(8)
    expect(page.locator(".outlines .front.match")).to_have_count(8)

    ask(page, "the chair closest to me")
    chosen = page.locator("#matches [aria-pressed=true]")
    page.locator("#matches button").nth(1).click()
    key = chosen.get_attribute("data-key")
    for _ in range(21):  # Half a turn.
        page.locator("canvas").press("ArrowLeft")
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    expect(chosen).to_have_attribute("data-key", key)
    expect(chosen.locator(".lead")).not_to_have_text("2")

    ask(page, "the bathtub")
    expect(page.locator("#verdict")).to_contain_text("Nothing in this room fits")
    expect(page.locator(".outlines path")).to_have_count(0)
    assert not blue(page)


def test_the_camera_is_the_viewpoint_and_the_copied_command_repeats_the_answer(site, new_page, cli):
    bed = {"id": 1, "label": "bed", "center": [5000, 300, 0], "size": [2000, 600, 1500]}
    beds = [bed | {"id": side, "center": [5000 + 1100 * side, 300, 0]} for side in (-1, 1)]
    page = new_page(site(room=beds, options={"up": "y", "unit": "mm"})[0])
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    wait_until_drawn(page)

    def viewpoint_after(action):
        with page.expect_request("**/answer") as request:
            action()
        return {name: np.array(vector) for name, vector in request.value.post_data_json["viewpoint"].items()}

    def copied(button):
        page.get_by_role("button", name=button).click()
        return page.evaluate("navigator.clipboard.readText()")

    before = viewpoint_after(lambda: page.keyboard.insert_text("Dad's bed, on my left; $HOME"))
    towards_beds, gaze = (bed["center"] - before["position"])[::2], before["direction"][::2]
    assert 500 < np.linalg.norm(towards_beds) < 2000
    assert before["direction"][1] < -0.3
    assert gaze / np.linalg.norm(gaze) == pytest.approx(towards_beds / np.linalg.norm(towards_beds), abs=0.02)
    after = viewpoint_after(lambda: page.locator("canvas").press("ArrowLeft"))
    assert after["position"][1] == pytest.approx(before["position"][1])
    assert np.linalg.norm(after["position"] - before["position"]) > 100

    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    assert json.loads(cli(*shlex.split(copied("Copy command"))[1:])[1]) == json.loads(copied("Copy JSON"))

    page.click("#inventory summary")
    page.locator("#objects button").first.click()
    expect(page.locator("#inspected")).to_have_text("bed2.00 × 1.50 × 0.60 m")
    page.keyboard.press("Escape")
    expect(page.locator("#inspected")).to_be_hidden()


def test_an_answer_that_does_not_come_never_leaves_the_old_one_as_current(site, new_page):
    page = new_page(site(bedroom=BEDROOM)[0])
    ask(page, "the bed")
    page.clock.install()
    held = []
    page.route("**/answer", lambda route: held.append(route))
    page.fill("#sentence", "the lamp")
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "true")
    expect(page.locator("html")).to_have_attribute("data-waiting", "")
    page.clock.fast_forward(21_000)
    expect(page.locator("#problem p")).to_have_text("The server is taking too long to answer.")
    expect(page.locator("#answer")).to_be_hidden()
    expect(page.locator(".tag")).to_have_count(0)
    held[0].abort()
    page.unroute("**/answer")
    page.keyboard.type(" ")
    expect(page.locator(".tag.match .label")).to_have_text("lamp")
    expect(page.locator("#problem")).to_be_hidden()


def test_dropped_files_and_folders_all_open_on_a_phone_and_can_be_closed(site, new_page, grounder, tmp_path):
    url, library = site(bedroom=BEDROOM)
    room = demo_room()
    write_scan(tmp_path / "capture/deep/points.ply", Scan(room.points[::12], room.colors[::12]))
    grounder.index(tmp_path / "capture")  # Any compiling is done before the page waits.
    for name in ("one.json", "two.json", "many/three.json", "many/four.json"):
        write_json(tmp_path / name, OFFICE)
    (tmp_path / "broken.ply").write_text("ply\n")
    page = new_page(url, PHONE)
    wait_until_drawn(page)
    drop(page, *(tmp_path / name for name in ("one.json", "broken.ply", "two.json", "many", "capture")))
    expect(page.locator("#scan")).to_have_value("capture")
    assert sorted(library.names()) == ["bedroom", "capture", "four", "one", "three", "two"]
    expect(page.locator("#problem p")).to_contain_text("broken.ply: ")
    expect(page.locator("#problem p")).to_be_in_viewport()
    expect(page.locator("#show-notes")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator("#scan").bounding_box()["width"] > 110

    ask(page, "the chair")
    page.click("#show-notes")
    expect(page.locator("#notes li").first).to_be_in_viewport()

    page.get_by_label("Close this scan").click()
    expect(page.locator("#scan option")).to_have_count(5)
    assert "capture" not in library.names()


def test_a_tab_follows_when_its_scan_is_replaced_or_closed(site, new_page):
    url, library = site(bedroom=BEDROOM)
    page = new_page(url)

    def upload(name, objects):
        assert page.request.post(f"{url}/api/scans?name={name}.json", data=json.dumps(objects)).ok

    upload("room", OFFICE)
    upload("other", OFFICE)
    expect(page.locator("#scan option")).to_have_count(3)
    page.select_option("#scan", "room")
    ask(page, "the table")
    menu = page.request.get(f"{url}/api/menu").json()
    page.route("**/api/menu", lambda route: route.fulfill(json=menu))  # So that the page learns of it the hard way.
    library.remove("room")
    upload("room", BEDROOM)
    ask(page, "the lamp")
    expect(page.locator("#inventory summary")).to_have_text("2 objects in this room")
    expect(page.locator("#matches .muted").first).to_have_text("0.30 × 0.30 × 1.40 m")

    library.remove("other")
    with page.expect_request("**/other/room"):
        page.select_option("#scan", "other")
    page.unroute("**/api/menu")
    expect(page.locator("#problem p")).to_have_text("other is no longer open on the server.")
    expect(page.locator("#scan option")).to_have_text(["bedroom", "room"])
    expect(page.locator("#scan")).to_have_value("bedroom")


def test_a_scan_refused_for_its_axis_or_unit_gets_controls_for_both(site, new_page, tmp_path):
    url, library = site(bedroom=BEDROOM)
    write_scan(tmp_path / "blob.ply", Scan(np.random.default_rng(0).normal(0, 50, (3000, 3))))
    page = new_page(url)
    wait_until_drawn(page)
    page.set_input_files("#file", tmp_path / "blob.ply")
    expect(page.locator("#reading-cause")).to_contain_text("blob.ply")
    expect(page.locator("#reading")).not_to_contain_text("--")

    def state(up, unit):
        page.get_by_label("Up axis").last.select_option(up)
        page.locator("[name=unit]").select_option(unit)
        page.locator("#reading .primary").click()

    state("+y", "cm")
    expect(page.locator("#scan")).to_have_value("blob")
    assert library["blob"].state().scene.room.scale == pytest.approx(0.01)
    page.click("#reopen")
    with page.expect_response("**/room"):
        state("+z", "in")
    assert library["blob"].state().scene.room.scale == pytest.approx(0.0254)


def test_step_through_a_sets_descriptions(site, new_page, tmp_path):
    folder = make_set(tmp_path / "set", ["bed", "<img src=x>"])
    (folder / "scans/flat.ply").unlink()
    texts = [{"scene_id": "flat", "object_id": 11 + (n == 4), "description": "the bed" + "." * n} for n in range(6)]
    write_json(folder / "mine.json", texts)
    write_json(folder / "other.json", [texts[0] | {"scene_id": "attic"}])
    page = new_page(f"{site(folder, token='a-token-for-the-tests')[0]}/#token=a-token-for-the-tests", PHONE)
    expect(page.locator("#truth")).to_contain_text("Hit: IoU 1.00")
    page.evaluate("for (let press = 0; press < 3; press++) document.getElementById('next').click()")
    expect(page.locator("#tally")).to_have_text("4 of 6 · 5 hits (83%)")
    page.click("#next-miss")
    expect(page.locator("#sentence")).to_have_value("the bed....")
    expect(page.locator(".tag.truth .label")).to_have_text("<img src=x>")
    expect(page.locator("#truth")).to_contain_text("Miss")

    page.select_option("#source", "other")
    expect(page.locator("#tally")).to_have_text("This file has no description of this scan.")
    expect(page.locator("#sentence")).to_have_value("")
    expect(page.locator("#truth, #answer, .tag").filter(visible=True)).to_have_count(0)


def test_correct_a_room_and_download_it(site, new_page, grounder, tmp_path):
    sideways = [o | {"center": [100 * o["center"][0], 100 * o["center"][2], -100 * o["center"][1]]} for o in OFFICE]
    sideways = [o | {"size": [100 * o["size"][axis] for axis in (0, 2, 1)]} for o in sideways]
    url, library = site(office=sideways, options={"up": "y", "unit": "cm"})
    page = new_page(url)
    wait_until_drawn(page)
    page.click("#correct")
    rows, button = page.locator("#editor .row"), lambda name: page.get_by_role("button", name=name, exact=True)

    def choose(id):
        page.click(f"#editor [data-key='{id}']")

    choose(0)
    page.get_by_label("Name").fill("<b>Dad's chair")
    page.get_by_label("Width, m").fill("0.8")
    page.get_by_label("Turn").fill("30")
    wait_until_drawn(page)
    top = page.locator(".handle").last.bounding_box()
    page.mouse.move(top["x"] + 14, top["y"] + 14)
    page.mouse.down()
    page.mouse.move(top["x"] + 14, top["y"] - 16)
    page.mouse.up()
    height = float(page.get_by_label("Height, m").input_value())
    button("Save").click()
    expect(rows.first).to_contain_text(f"<b>Dad's chair0.80 × 0.50 × {height:.2f} m")

    choose(1)
    button("Merge…").click()
    choose(2)
    button("Merge").click()
    expect(rows).to_have_count(8)
    choose(8)
    button("Remove").dblclick()
    expect(rows).to_have_count(7)
    button("Undo").dblclick()
    expect(rows).to_have_count(8)

    button("Add an object").click()
    wait_until_drawn(page)
    stage = page.locator("canvas").bounding_box()
    for shift in (-12, 12):
        page.mouse.click(stage["x"] + stage["width"] / 2 + shift, stage["y"] + stage["height"] / 2 - 15)
    page.get_by_label("Name").fill("kettle")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(9)

    with page.expect_download() as download:
        button("Download the scene").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    scene = grounder.index(tmp_path / "office.scene")
    box = scene.ground("<b>Dad's chair")[0].oriented_box
    assert height > 1
    assert box.size == pytest.approx([80, 50, 100 * height], abs=0.6)
    assert box.center == pytest.approx([-150, 50 * height, 100], abs=0.6)
    assert box.rotation[:, 0] == pytest.approx([np.cos(np.pi / 6), 0, -0.5], abs=1e-6)
    kettle = scene.ground("the kettle")[0]
    assert (kettle.label, np.abs(kettle.box.center).max() < 110, 15 < kettle.box.size[0] < 80) == ("kettle", True, True)
    assert scene.object(1).box.size[0] == pytest.approx(150)
    assert len(scene.objects) == len(library["office"].state().scene.objects) == 9


def test_textures_are_drawn_and_only_an_objects_own_points_are_lit(site, new_page, grounder, tmp_path):
    """A floor that is one square: red at low y and green at high y."""
    image = np.zeros((256, 256, 3), np.uint8)
    image[128:, :, 0] = image[:128, :, 1] = 255
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    visual = trimesh.visual.TextureVisuals(corners, image=Image.fromarray(image))
    mesh = trimesh.Trimesh(np.column_stack([2 * corners - 1, [0] * 4]), [(0, 1, 2), (0, 2, 3)], visual=visual)
    mesh.export(tmp_path / "floor.obj")
    scan = read_scan(tmp_path / "floor.obj")
    url, library = site(bedroom=BEDROOM)
    rug = table_from_records([thing(0, "rug", 0, 0, (2, 2, 0.02))], "rug")
    own = np.flatnonzero(np.abs(scan.points[:, 0]) < 0.2)
    library.add_scene("floor", Scene(grounder.model, replace(rug, masks=(lambda: own,)), RoomFrame(), scan))
    page = new_page(f"{url}/?scan=floor")
    shown = pixels(page)
    red, green = (np.argwhere((shown[..., channel] > 200) & (shown.sum(2) < 300)) for channel in (0, 1))
    assert red[:, 0].mean() > green[:, 0].mean() + 30, "low y is nearer, so lower on the screen"

    with page.expect_response("**/members"):
        ask(page, "the rug")
    expect(page.locator("html")).not_to_have_attribute("data-waiting", "")
    assert 0.15 < (pixels(page)[..., 2] > 90).sum() / (len(red) + len(green)) < 0.35
    expect(page.locator("#photos img").first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="PLY").click()
    assert download.value.suggested_filename == "floor rug 0.ply"


def test_one_storey_shows_at_a_time(site, new_page, grounder):
    url, library = site(bedroom=BEDROOM)
    sofa = thing(2, "sofa", 0, 0, (2, 1, 0.8), floor=3) | {"rgb": [255, 0, 0]}
    floors = Floors(np.array([[-5, -5, 5, 5, 0], [-5, -5, 5, 5, 3.0]]))
    library.add_scene(
        "house", Scene(grounder.model, table_from_records([*BEDROOM, sofa], ""), RoomFrame(floors=floors))
    )
    page = new_page(f"{url}/?scan=house")

    def red():
        shown = pixels(page)
        return (shown[..., 0] - shown[..., 1] > 80).sum()

    assert not red()
    page.get_by_label("Storey").select_option("Storey 2")
    assert red() > 1000
    ask(page, "the bed")
    expect(page.get_by_label("Storey")).to_have_value("Lowest storey")
    expect(page.locator(".tag.match")).to_be_visible()


def test_the_openapi_page_needs_no_other_site(site, new_page):
    page = new_page(f"{site(flat=demo_objects())[0]}/docs")
    page.get_by_text("/api/ground").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"verdict"')
