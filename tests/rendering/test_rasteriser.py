"""The z-buffer against plain ray casting, and what is drawn with it."""

import io

import numpy as np
import pytest
import trimesh
from PIL import Image

from cross3dvg.geometry.boxes import Box
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.clear_views import ViewChooser
from cross3dvg.rendering.drawing import Drawable
from cross3dvg.rendering.glb import encode_glb
from cross3dvg.rendering.object_views import ObjectViews
from cross3dvg.rendering.parts import part_of
from cross3dvg.rendering.rasteriser import (
    LEAST_REACH,
    MOST_REACH,
    NEAR,
    HeightLimits,
    rasterise_points,
    rasterise_triangles,
    seen_from,
)
from cross3dvg.scans.materials import Material, Texture
from cross3dvg.scans.scan import Scan

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def random_camera(rng):
    return Camera.looking_at(rng.normal(size=3), rng.normal(size=3), (40, 30), rng.uniform(40, 110))


def pixel_places(camera):
    return np.stack(np.meshgrid(*map(np.arange, camera.size)), -1)


def nearest(depths):
    return depths.min(-1), np.where(np.isfinite(depths.min(-1)), depths.argmin(-1), -1)


def cast_rays(camera, triangles, highest):
    """Solve eye + depth × ray = a + v (b − a) + w (c − a) for every pixel and triangle."""
    rays = np.insert(pixel_places(camera), 2, 1, -1) @ (camera.pose[:3, :3] @ np.linalg.inv(camera.intrinsics)).T
    a, b, c = triangles.transpose(1, 0, 2)
    systems = np.stack(np.broadcast_arrays(-rays[:, :, None], b - a, c - a), -1)
    depth, v, w = np.moveaxis(np.linalg.solve(systems, (camera.eye - a)[..., None])[..., 0], -1, 0)
    hit = (v >= 0) & (w >= 0) & (v + w <= 1) & (depth > NEAR) & (camera.eye[2] + depth * rays[..., 2:] < highest)
    depth, ids = nearest(np.where(hit, depth, np.inf))
    return depth, ids, np.take_along_axis(np.stack([1 - v - w, v, w], -1), ids[..., None, None], 2)[:, :, 0]


@pytest.mark.parametrize("seed", range(6))
def test_triangles_are_drawn_as_rays_find_them_even_where_they_pass_the_camera(seed):
    rng = np.random.default_rng(seed)
    camera, vertices = random_camera(rng), (2 * rng.normal(size=(45, 3))).astype(np.float32)
    faces, highest = np.arange(45).reshape(-1, 3), 0.5 if seed % 2 else np.inf
    limits = HeightLimits(np.full((2, 2), highest)) if seed % 2 else None
    depth, ids, weights = rasterise_triangles(camera, vertices, faces, limits)
    plain_depth, plain_ids, plain_weights = cast_rays(camera, vertices[faces].astype(float), highest)
    assert (ids >= 0).any()
    assert (ids == plain_ids).all()
    assert depth == pytest.approx(plain_depth, rel=1e-5)
    assert weights[ids >= 0] == pytest.approx(plain_weights[ids >= 0], abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_points_are_drawn_as_discs(seed):
    rng = np.random.default_rng(seed)
    camera, points = random_camera(rng), (2 * rng.normal(size=(400, 3))).astype(np.float32)
    projected = camera.project(points)
    reach = np.clip(0.08 * camera.focal / projected[:, 2], LEAST_REACH, MOST_REACH)
    covers = np.linalg.norm(pixel_places(camera)[:, :, None] - projected[:, :2], axis=-1) <= reach
    plain_depth, plain_ids = nearest(np.where(covers & (projected[:, 2] > NEAR), projected[:, 2], np.inf))
    depth, ids = rasterise_points(camera, points, 0.08)
    assert (ids == plain_ids).all()
    assert depth == pytest.approx(plain_depth, rel=1e-5)


def sheet(x=0.0, y=(-1, 1), z=(0, 2), step=0.03):
    return np.mgrid[x : x + 1 : 2, y[0] : y[1] : step, z[0] : z[1] : step].reshape(3, -1).T


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (2, 0, 1)])
def test_an_eye_sees_all_round_but_not_through_a_wall(order):
    walls = [sheet(1, (-2, 2), (-2, 2)), sheet(2, (-2, 2), (-2, 2)), sheet(-1.5, (-2, 2), (-2, 2))]
    eyes = np.array([[0.0, 0, 0], [4, 0, 0]])
    seen = seen_from(eyes[:, order], np.vstack(walls)[:, order], 0.03).reshape(2, 3, -1).mean(2)
    assert seen == pytest.approx(np.array([[1, 0, 1], [0, 1, 0]]), abs=0.02)


@pytest.fixture
def poster():
    """A square on the wall x = 0, red at its top left for a viewer at +x; and beside it a plain blue triangle."""
    image = np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8).repeat(64, 0).repeat(64, 1)
    Image.fromarray(image).save(stream := io.BytesIO(), "PNG")
    points = np.array([[0.0, -1, 0], [0, 1, 0], [0, 1, 2], [0, -1, 2], [0, 3, 0], [0, 4, 0], [0, 4, 1]])
    faces = np.array([[0, 1, 2], [0, 2, 3], [4, 5, 6]])
    material = Material(np.arange(2), Texture(stream.getvalue()), (points[faces[:2], 1:] + [1, 0]) / 2)
    return Scan(points, np.tile(np.uint8([0, 0, 90]), (7, 1)), faces, materials=(material,))


def quarters(scan):
    camera = Camera.looking_at(np.array([1.0, 0, 1]), np.array([0.0, 0, 1]), (20, 20), 90)
    return Drawable(scan).draw(camera).color[5::10, 5::10].reshape(4, 3)


def test_a_texture_is_drawn_the_right_way_round(poster):
    assert quarters(poster).tolist() == np.array([RED, GREEN, BLUE, WHITE]).tolist()
    drawn = Drawable(poster).draw(Camera.looking_at(np.array([2, 3.7, 0.3]), np.array([0, 3.7, 0.3]), (9, 9)))
    assert (drawn.ids[4, 4], drawn.color[4, 4].tolist(), drawn.depth[4, 4]) == (2, [0, 0, 90], pytest.approx(2))


def test_points_are_blended_into_a_surface_that_hides_what_is_behind():
    colors = np.repeat(np.uint8([RED, GREEN]), len(sheet()), 0)
    assert (quarters(Scan(np.vstack([sheet(), sheet(-0.3)]), colors)) == RED).all()


def test_a_glb_keeps_the_texture_byte_for_byte_and_has_linear_colours(poster):
    data = encode_glb(poster)
    assert poster.materials[0].texture.data in data
    textured, plain = trimesh.load(io.BytesIO(data), "glb", process=False).geometry.values()
    top_left = (textured.vertices == [0, 2, 2.5]).all(1)
    assert textured.visual.uv[top_left].tolist() == [[0, 1]]
    assert plain.visual.vertex_attributes["color"][0] == pytest.approx([0, 0, 0.102], abs=1e-3)


def test_one_objects_glb_does_not_show_the_rest_of_the_room(poster):
    part = part_of(poster, np.array([0, 1]))
    assert part.faces.tolist() == [[0, 1, 2]]
    (mesh,) = trimesh.load(io.BytesIO(encode_glb(part, is_part=True)), "glb").geometry.values()
    image = np.asarray(mesh.visual.material.baseColorTexture)
    assert image[100, 100] == pytest.approx(WHITE, abs=5)
    assert image[20, 20] == pytest.approx((128, 128, 128), abs=5)


def room_with_a_screen():
    floor = sheet(0, (-3, 3), (-3, 3))[:, ::-1]
    return np.vstack([floor, sheet(-3, (-3, 3), (0, 2.4)), sheet(0.4, (-0.8, 0.8), (0, 2))])


def test_the_view_of_an_object_is_from_where_nothing_hides_it():
    target = sheet(0, (-0.3, 0.3), (0.5, 1))
    best, *_, worst = ViewChooser(np.vstack([room_with_a_screen(), target])).views(target)
    assert best.camera.eye[0] < -0.5
    assert best.visible_share > 0.95 > 0.2 > worst.visible_share
    places = best.camera.project(target)[:, :2]
    assert 0 < places.min() < 20 and 204 < places.max() < 224


def test_what_hangs_on_a_wall_is_seen_from_inside_the_room():
    points = room_with_a_screen()
    on_it = (abs(points - [-3, 0, 1.5]) < 0.3).all(1)
    colors = np.where(on_it[:, None], RED, WHITE).astype(np.uint8)
    box = Box(np.array([-3, 0, 1.5]), np.array([0.02, 0.6, 0.6]))
    (views,) = ObjectViews(Scan(points, colors)).of([box])
    assert all(view.frame.pose[0, 3] > -3 for view in views)
    assert (views[0].crop(0) == RED).all(2).mean() > 0.8
    assert ObjectViews(Scan(points)).of([box]) == [[]]
