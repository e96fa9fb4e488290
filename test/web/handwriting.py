"""Common ways to write each digit, as strokes in a square of side 100 whose y points down."""

import math


def arc(x, y, width, height, start, end):
    """Part of an ellipse with these radii. Angles are in degrees, anticlockwise from the right."""
    angles = (math.radians(start + (end - start) * step / 12) for step in range(13))
    return [(x + width * math.cos(angle), y - height * math.sin(angle)) for angle in angles]


SEVEN = [[(27, 22), (50, 21), (73, 20), (60, 46), (44, 83)]]
SHAPES = [
    (0, "oval", [arc(50, 50, 20, 32, 90, 455)]),
    (0, "round", [arc(50, 50, 30, 30, 80, 430)]),
    (1, "plain", [[(51, 18), (50, 50), (49, 82)]]),
    (1, "with a flag", [[(38, 36), (55, 18), (54, 82)]]),
    (1, "with a foot", [[(38, 30), (51, 18), (51, 82)], [(35, 82), (67, 82)]]),
    (2, "round", [[*arc(49, 35, 19, 16, 165, -35), (29, 81), (74, 81)]]),
    (2, "like a Z", [[(30, 24), (50, 19), (66, 24), (62, 40), (30, 80), (72, 78)]]),
    (3, "round", [arc(48, 34, 18, 15, 150, -100) + arc(48, 65, 21, 17, 100, -150)]),
    (3, "flat", [[(30, 20), (68, 20), *arc(48, 63, 22, 19, 100, -150)]]),
    (4, "open", [[(35, 18), (28, 56), (74, 56)], [(62, 20), (61, 84)]]),
    (4, "closed", [[(60, 18), (26, 62), (76, 62)], [(60, 18), (60, 84)]]),
    (5, "in two strokes", [[(36, 20), *arc(48, 63, 22, 19, 130, -145)], [(36, 20), (70, 20)]]),
    (5, "like an S", [arc(51, 34, 18, 15, 40, 270) + arc(49, 65, 19, 16, 90, -150)]),
    (6, "curved", [arc(60, 60, 29, 42, 85, 180) + arc(50, 65, 19, 17, 180, 530)]),
    (6, "straight", [[(56, 17), *arc(50, 66, 18, 16, 150, 510)]]),
    (7, "plain", SEVEN),
    (7, "crossed", [*SEVEN, [(42, 52), (72, 52)]]),
    (8, "two rings", [arc(50, 33, 16, 15, -90, 270), arc(50, 65, 19, 17, 90, 450)]),
    (8, "one stroke", [arc(50, 32, 17, 14, 20, 230) + arc(50, 68, 18, 15, 50, -230) + [(66, 29)]]),
    (9, "hooked", [arc(49, 35, 19, 17, 0, 360) + arc(46, 58, 22, 25, 0, -135)]),
    (9, "straight", [[*arc(49, 35, 18, 17, 20, 380), (66, 45), (63, 84)]]),
]
