"""`cross3dvg mcp`, through the SDK's own client."""

import asyncio
import base64
import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cross3dvg.agents.shelf import Shelf
from cross3dvg.synthetic.demo_room import demo_objects, demo_room

mcp = pytest.importorskip("mcp")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "flat.json").write_text(json.dumps(demo_objects()))
    return tmp_path / "flat.json"


@pytest.fixture
def talk(grounder):
    """Run a dialogue with a server of these scans, in this process or given as a command."""
    from cross3dvg.agents.server import build_server

    async def session(server, dialogue):
        async with mcp.Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                (content,) = result.content
                if content.type == "image":
                    return Image.open(io.BytesIO(base64.b64decode(content.data)))
                assert len(result.model_dump_json(exclude_none=True).encode()) < 2000
                return {"error": content.text} if result.is_error else json.loads(content.text)

            call.client = client
            await dialogue(call)

    def run(dialogue, *scans, keep=None, command=None):
        server = command or build_server(Shelf(scans, lambda scan, old: grounder.index(scan, previous=old), keep))
        asyncio.run(session(server, dialogue))

    return run


def test_the_command_serves_on_standard_input_and_output(talk, table):
    async def dialogue(call):
        tools = {tool.name: tool for tool in (await call.client.list_tools()).tools}
        assert tools["ground"].input_schema["required"] == ["text"]
        assert "scan" in tools["ground"].input_schema["properties"]
        assert (await call("ground", text="the bed"))["matches"][0]["id"] == "bed"

    arguments = ["-m", "cross3dvg", "mcp", str(table)]
    talk(dialogue, command=mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))


def test_a_scan_is_asked_measured_and_seen_in_its_own_unit(talk, tmp_path):
    np.save(tmp_path / "room.npy", 100 * demo_room().points[::4])

    async def dialogue(call):
        assert (await call("overview"))["metres_per_unit"] == 0.01
        bed, couch = [(await call("ground", text=text))["matches"][0] for text in ("the bed", "the couch")]
        assert bed["center"][:2] == pytest.approx([-155, 132], abs=20)
        described = await call("describe", id=str(bed["id"]))
        assert described["metres"]["length"] == pytest.approx(2.1, abs=0.25)
        assert described["approach"]["position"][2] == pytest.approx(0, abs=5)
        measured = await call("measure", first=bed["id"], second=couch["id"])
        assert measured["between_centers"] == pytest.approx(np.hypot(0.97, 2.32), abs=0.2)
        assert 0 < measured["gap"] < 0.8
        pictures = [await call("picture", **given) for given in ({"text": "the bed"}, {"ids": [couch["id"]]})]
        assert [picture.width for picture in pictures] == [900, 900]

    talk(dialogue, tmp_path / "room.npy")


def test_corrections_can_be_undone_and_return_at_the_next_start(talk, table, tmp_path):
    async def correcting(call):
        assert (await call("rename", id="red chair", label="Dad's chair"))["score"] == 1
        assert (await call("add", label="kettle", center=[0.9, -0.8, 0.85], size=[0.2, 0.2, 0.2]))["label"] == "kettle"
        assert (await call("merge", ids=["left pillow", "right pillow"]))["size"][0] > 1.2
        await call("remove", id="plant")
        assert "no object" in (await call("describe", id="plant"))["error"]
        await call("undo")

    async def asking(call):
        assert "no correction" in (await call("undo"))["error"]
        for label, count in {"Dad's chair": 1, "kettle": 1, "plant": 1, "pillows": 2}.items():
            assert (await call("list_objects", label=label))["total"] == count, label

    for dialogue in (correcting, asking):
        talk(dialogue, table, keep=tmp_path / "kept")


def test_only_the_named_scans_are_reached(talk, table, tmp_path):
    paths = [tmp_path / folder / "flat.json" for folder in ("home", "work")]
    for path in paths:
        path.parent.mkdir()
        path.write_text(table.read_text())

    async def dialogue(call):
        assert (await call("scans"))["scans"] == ["home-flat", "work-flat"]
        for scan in ("home-flat", "work/flat.json", str(paths[0])):
            assert (await call("ground", text="the bed", scan=scan))["verdict"] == "found"
        for scan in (None, "flat.json", str(table), "../flat.json", "."):
            assert "one of: home-flat, work-flat" in (await call("ground", text="the bed", scan=scan))["error"]

    talk(dialogue, *paths)


def test_long_answers_are_cut_short_and_can_be_paged(talk, tmp_path):
    chairs = [{"label": "chair", "center": [x, y, 0.4], "size": [0.5, 0.5, 0.8]} for x in range(8) for y in range(6)]
    chairs[0]["label"] = "椅子" * 100
    (tmp_path / "hall.json").write_text(json.dumps(chairs))

    async def dialogue(call):
        answer = await call("ground", text="all the chairs", top=20)
        assert answer["cut_short"]
        assert answer["count"] == len(answer["selected"])
        listed = []
        while (page := await call("list_objects", start=len(listed)))["objects"]:
            listed += page["objects"]
        assert sorted(found["id"] for found in listed) == list(range(48))
        assert "limit" in (await call("ground", text="chair " * 1000))["error"]

    talk(dialogue, tmp_path / "hall.json")


def test_a_missing_scan_is_named_at_the_start(cli):
    status, _, error = cli("mcp", Path("absent.ply"))
    assert (status, error) == (2, "cross3dvg: absent.ply: no such file or folder\n")
