"""Turn a request into a goal for a mobile base: go_to_object.py ["SENTENCE" [SCAN]]"""

import math
import sys

from generated import room_points

from cross3dvg import Grounder, Viewpoint

request = sys.argv[1] if len(sys.argv) > 1 else "the couch"
scene = Grounder.load().index(sys.argv[2] if len(sys.argv) > 2 else room_points())

# The robot's own pose gives "nearest to me" and "on my left" their meaning.
matches = scene.ground(request, viewpoint=Viewpoint(position=[2.5, 0.3, 0], direction=[-1, 0, 0]))
for note in matches.notes:
    print(note)
if matches.verdict == "nothing":
    sys.exit("There is no such thing here.")
if matches.verdict == "several":
    sys.exit(f"{len(matches.selected)} things fit. Which one?")

target = matches[0]
print(f"Found the {target.label}: {len(target.points):,} points, in a box of {target.oriented_box.size.round(2)}")
if (goal := scene.approach(target.id)) is None:
    sys.exit("There is no free floor near it.")
x, y, _ = goal.position
print(f"Go to x={x:.2f} y={y:.2f} heading={math.degrees(math.atan2(goal.direction[1], goal.direction[0])):.0f}°")
