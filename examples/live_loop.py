"""Feed depth frames from one thread, ask from another, and follow a chair that moves."""

from threading import Thread

from generated import frames, room_points, with_moved

from cross3dvg import Grounder

stream = Grounder.load().live(up="z")


def walk_round(points):
    for depth, intrinsics, pose, color in frames(points):
        stream.add_frame(depth, intrinsics, pose, color)


room = room_points()
camera = Thread(target=walk_round, args=[room])
camera.start()
while camera.is_alive():
    camera.join(timeout=1)
    print(f"After {stream.added} frames, the bed: {stream.scene().ground('the bed').verdict}")

# A correction lasts once its scene has been handed back.
scene = stream.scene()
chair = min(scene.ground("all the chairs").selected, key=lambda found: abs(found.box.center[:2] - [1.8, -0.9]).sum())
stream.scene(previous=scene.rename(chair.id, "reading chair"))
print(f"The reading chair is at {chair.box.center.round(1)}")

walk_round(with_moved(room, "yellow chair", [0.55, 0.5]))
scene = stream.scene()
for moved in scene.changes.moved:
    print(f"Moved: {moved.label}, to {moved.box.center.round(1)}")
print(f"The reading chair has {len(scene.ground('the reading chair')[0].points):,} points")
