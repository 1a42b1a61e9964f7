"""The Ask page, in a real browser."""

import io
import json

import numpy as np
import pytest
from browsing import wait_until_drawn
from collecting import make_set
from PIL import Image
from playwright.sync_api import expect

from cross3dvg.files import write_json
from cross3dvg.synthetic.demo_room import DEMO_SENTENCES, demo_objects
from cross3dvg.web.access import Access
from cross3dvg.web.ask import ask_app
from cross3dvg.web.library import Library

DROP = """([name, content]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([content], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def site(grounder, serve):
    def start(*sources, token=None, **options):
        library = Library.of(grounder, sources, **options)
        return serve(ask_app(library, Access(), token)), library

    return start


def test_ask_a_real_scan_and_see_its_box_and_photographs(site, new_page, raw):
    url, library = site(raw / "scannet/scans/scene0000_00", frames=raw / "scannet/posed_images/scene0000_00")
    page = new_page(url)
    wait_until_drawn(page)
    pixels = np.asarray(Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("L"))
    assert (pixels > 90).mean() > 0.1, "the room is not on screen"

    page.keyboard.type("the bed")
    best = library.ground("scene0000_00", "the bed")[0]
    expect(page.locator(".tag.match")).to_have_text(f"1{best.label}{round(100 * best.score)}%")
    expect(page.locator("#matches strong").first).to_have_text(best.label)
    expect(page.locator("#photos img").first).to_be_visible()
    page.locator("#photos button").first.press("Enter")
    assert page.locator("dialog img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 960


def test_the_camera_is_the_viewpoint_in_the_scans_own_frame_and_the_keyboard_moves_it(site, new_page, tmp_path):
    bed = {"id": 1, "label": "bed", "center": [5000, 300, 0], "size": [2000, 600, 1500]}
    write_json(tmp_path / "room.json", [bed])
    page = new_page(site(tmp_path / "room.json", up="y", unit="mm")[0])
    wait_until_drawn(page)

    def viewpoint_after(action):
        with page.expect_request("**/api/ground") as request:
            action()
        return {name: np.array(vector) for name, vector in request.value.post_data_json["viewpoint"].items()}

    before = viewpoint_after(lambda: page.keyboard.insert_text("the bed"))
    towards_bed, gaze = (bed["center"] - before["position"])[::2], before["direction"][::2]
    assert 500 < np.linalg.norm(towards_bed) < 2000
    assert before["direction"][1] < -0.3
    assert gaze / np.linalg.norm(gaze) == pytest.approx(towards_bed / np.linalg.norm(towards_bed), abs=0.02)
    after = viewpoint_after(lambda: page.locator("canvas").press("ArrowLeft"))
    assert after["position"][1] == pytest.approx(before["position"][1])
    assert np.linalg.norm(after["position"] - before["position"]) > 100

    wait_until_drawn(page)
    page.locator("canvas").click()
    expect(page.locator("#inspected")).to_have_text("bed2.00 × 1.50 × 0.60 m")
    page.keyboard.press("Escape")
    expect(page.locator("#inspected")).to_be_hidden()


def test_step_through_a_dataset_then_drop_a_file_in(site, new_page, tmp_path):
    folder = make_set(tmp_path / "set", ["bed", "<img src=x>"])
    (folder / "scans/flat.ply").unlink()
    texts = [{"scene_id": "flat", "object_id": n, "description": "the bed"} for n in (11, 12)]
    write_json(folder / "mine.json", texts)
    url, library = site(folder, token="a-token-for-the-tests")
    page = new_page(f"{url}/#token=a-token-for-the-tests", {"width": 375, "height": 700})
    expect(page.locator("#truth")).to_contain_text("Hit: IoU 1.00")
    page.get_by_label("Next description").press("Enter")
    expect(page.locator(".tag.truth .label")).to_have_text("<img src=x>")
    expect(page.locator("#truth")).to_contain_text("Miss")
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.evaluate(DROP, ["broken.ply", "ply\n"])
    expect(page.locator("#verdict")).to_contain_text("broken.ply:")
    page.evaluate(DROP, ["studio.json", json.dumps(demo_objects())])
    expect(page.locator("#inventory summary")).to_have_text("22 objects in this room")
    answer = next(answer for answer in library["studio"].scene.ground_many(list(DEMO_SENTENCES)) if answer[0].anchors)
    page.fill("#sentence", answer.text)
    expect(page.locator(".tag.anchor")).to_have_text([anchor.label for anchor in answer[0].anchors])


def test_the_openapi_page_needs_no_other_site(site, new_page, tmp_path):
    write_json(tmp_path / "flat.json", demo_objects())
    page = new_page(f"{site(tmp_path / 'flat.json')[0]}/docs")
    page.get_by_text("/api/ground").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"verdict"')
