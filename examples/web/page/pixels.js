// Turns strokes into an image like those of the data set: a digit that fills the height of a 32 by 32 bitmap, centred
// and in a thick pen, whose ink is counted in blocks of 4 by 4.
const SIDE = 32;
const PEN_RADIUS = 2.6;
const MOST_WIDENING = 1.3;

function distance([x, y], [fromX, fromY], [toX, toY]) {
  const [dx, dy] = [toX - fromX, toY - fromY];
  const along = Math.max(0, Math.min(1, ((x - fromX) * dx + (y - fromY) * dy) / (dx * dx + dy * dy) || 0));
  return Math.hypot(x - fromX - along * dx, y - fromY - along * dy);
}

function extent(points, axis) {
  const values = points.map((point) => point[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { middle: (low + high) / 2, size: Math.max(high - low, 1e-3) };
}

/** The x of the ink's centre of mass. A dot weighs a little too. */
function balance(segments) {
  let [mass, moment] = [0, 0];
  for (const [[fromX, fromY], [toX, toY]] of segments) {
    const length = Math.hypot(toX - fromX, toY - fromY) + 1e-6;
    mass += length;
    moment += (length * (fromX + toX)) / 2;
  }
  return moment / mass;
}

/** 64 values from 0 to 1. The strokes are lists of [x, y]. They lean right by `slant`, and get at most `width` pixels. */
export function pixels(strokes, { width, slant }) {
  const leaning = strokes.map((stroke) => stroke.map(([x, y]) => [x - slant * y, y]));
  const [across, down] = [0, 1].map((axis) => extent(leaning.flat(), axis));
  // The data set's narrow digits, which are its ones, have the thickest lines.
  const radius = PEN_RADIUS + Math.max(0, 2.5 - (6 * across.size) / down.size);
  const scaleY = (SIDE - 2 * radius) / down.size;
  const scaleX = Math.min((width - 2 * radius) / across.size, MOST_WIDENING * scaleY);
  const lines = leaning.flatMap((stroke) => stroke.map((point, at) => [stroke[at - 1] ?? point, point]));
  const middle = balance(lines);
  const place = ([x, y]) => [SIDE / 2 + (x - middle) * scaleX, SIDE / 2 + (y - down.middle) * scaleY];
  const segments = lines.map((line) => line.map(place));

  const image = new Float32Array(64);
  for (let y = 0; y < SIDE; ++y) {
    for (let x = 0; x < SIDE; ++x) {
      const centre = [x + 0.5, y + 0.5];
      if (segments.some(([from, to]) => distance(centre, from, to) <= radius)) image[8 * (y >> 2) + (x >> 2)] += 1 / 16;
    }
  }
  return image;
}

/** The classifier's answers for these are averaged, which forgives a hand that the data set lacks. */
export const VARIANTS = [21, 18, 24].flatMap((width) => [0, -0.15, 0.15].map((slant) => ({ width, slant })));
