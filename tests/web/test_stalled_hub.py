"""A hub on loopback that takes connections and never answers."""

import io
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import trimesh
from httpx2 import Client
from huggingface_hub import constants
from PIL import Image

from cross3dvg import Grounder, hub
from cross3dvg.files import write_json
from cross3dvg.objects.tables import table_from_records
from cross3dvg.rendering.stand_ins import blocks
from cross3dvg.synthetic.demo_room import demo_objects
from cross3dvg.web.access import Access
from cross3dvg.web.ask import ask_app
from cross3dvg.web.library import Library


def textured_room():
    room = blocks(table_from_records(demo_objects(), "demo"))
    image = Image.fromarray(np.random.default_rng(0).integers(0, 255, (16, 16, 3), np.uint8))
    visual = trimesh.visual.TextureVisuals(room.points[:, :2] / 8 + 0.5, image=image)
    trimesh.Trimesh(room.points, room.faces, visual=visual, process=False).export(file := io.BytesIO(), "glb")
    return file.getvalue()


def test_every_keystroke_is_answered_while_an_upload_waits_for_the_hub(serve, tmp_path, monkeypatch):
    write_json(tmp_path / "flat.json", demo_objects())
    with socket.create_server(("127.0.0.1", 0)) as stalled, ThreadPoolExecutor() as pool:
        address = f"http://127.0.0.1:{stalled.getsockname()[1]}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        settings = {"HUGGINGFACE_CO_URL_TEMPLATE": address, "HF_HUB_DOWNLOAD_TIMEOUT": 300, "HF_HUB_OFFLINE": False}
        settings |= {"HF_ASSETS_CACHE": tmp_path, "HF_HUB_CACHE": tmp_path, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hub, "_failures", {})
        url = serve(ask_app(Library.of(Grounder.load(), [tmp_path / "flat.json"]), Access()))
        with Client(base_url=url, trust_env=False, timeout=300) as client:
            upload = pool.submit(client.post, "/api/scans?name=room.glb&up=z&unit=m", content=textured_room())
            stalled.settimeout(200)
            with stalled.accept()[0]:
                sentence = "the bed with a zxqvolt"
                for end in range(1, len(sentence) + 1):
                    answer = client.post("/api/ground", json={"text": sentence[:end]}, timeout=30).json()
                assert answer["matches"][0]["label"] == "bed"
                assert "zxqvolt" in answer["notes"][0]
                assert not upload.done()
            assert any("could not be downloaded" in note for note in upload.result().json()["notes"])
