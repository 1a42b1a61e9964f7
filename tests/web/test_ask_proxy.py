"""`--public-url` behind nginx, which speaks HTTPS on loopback."""

from browsing import served
from playwright.sync_api import expect

from cross3dvg.files import write_json
from cross3dvg.synthetic.demo_room import demo_objects


def test_the_page_works_through_an_https_proxy_and_only_with_the_token(proxy_ports, browser, tmp_path):
    public = f"https://localhost:{proxy_ports[0]}"
    write_json(tmp_path / "flat.json", demo_objects())
    (tmp_path / "large.ply").write_bytes(bytes(100_000))
    with browser.new_context(ignore_https_errors=True, viewport={"width": 800, "height": 500}) as context:
        page = context.new_page()
        with served("serve", tmp_path / "flat.json", "--public-url", public, port=proxy_ports[1]) as server:
            assert server.url == public
            page.goto(public)
            expect(page.locator("#problem")).to_contain_text("This needs the token")
            with page.expect_response("**/answer") as answer:
                page.goto(f"{public}/#token={server.token}")
                page.fill("#sentence", "the bed")
            expect(page.locator(".tag.match .label")).to_have_text("bed")
            assert str(tmp_path) not in answer.value.text()
            page.set_input_files("#file", [tmp_path / "large.ply", tmp_path / "flat.json"])
            expect(page.locator("#scan")).to_have_value("flat-2")
            expect(page.locator("#problem")).to_contain_text("larger than the server takes")
        expect(page.locator("#problem")).to_contain_text("The server cannot be reached.")
