// The panel that reads a drawn digit.
import { element } from './element.js';
import { VARIANTS, pixels } from './pixels.js';

const pad = document.querySelector('#pad');
const seen = document.querySelector('#seen');
const answer = document.querySelector('#answer');
const status = document.querySelector('#status');
const bars = Array.from({ length: 10 }, (_, digit) =>
  element('li', {}, element('b', {}, digit), element('span', {}, element('i')), element('small')),
);
const cells = Array.from({ length: 64 }, () => element('i'));
document.querySelector('#bars').append(...bars);
seen.append(...cells);

let strokes = [];
let pointer = null;
let classifier = null;
let isScheduled = false;

/** A weighted mean of the images' probabilities, in which the surest answers count most. */
function classify(images) {
  const data = Float32Array.from(images.flatMap((image) => [...image]));
  classifier.setInputs([{ dtype: 'f32', shape: [images.length, 1, 8, 8], data }]);
  classifier.invoke(0);
  const answers = classifier.floats(0);
  const sums = Array(10).fill(0);
  for (let start = 0; start < answers.length; start += 10) {
    const row = answers.subarray(start, start + 10);
    row.forEach((probability, digit) => (sums[digit] += probability * Math.max(...row) ** 4));
  }
  const total = sums.reduce((a, b) => a + b);
  return sums.map((sum) => sum / total);
}

function show() {
  isScheduled = false;
  const images = classifier && strokes.length ? VARIANTS.map((variant) => pixels(strokes, variant)) : null;
  const probabilities = images ? classify(images) : Array(10).fill(0);
  const best = images ? probabilities.indexOf(Math.max(...probabilities)) : null;
  answer.textContent = best ?? '';
  pad.querySelector('path').setAttribute('d', strokes.map((stroke) => `M${stroke[0]}L${stroke.join(' ')}`).join(''));
  pad.classList.toggle('empty', !strokes.length);
  cells.forEach((cell, at) => (cell.style.opacity = images?.[0][at] ?? 0));
  bars.forEach((bar, digit) => {
    bar.classList.toggle('best', digit === best);
    bar.querySelector('i').style.width = `${100 * probabilities[digit]}%`;
    bar.querySelector('small').textContent = `${(100 * probabilities[digit]).toFixed(1)}%`;
  });
}

function extend(event) {
  if (event.pointerId !== pointer) return;
  const box = pad.getBoundingClientRect();
  const point = [(event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height].map((share) =>
    Math.max(0, Math.min(100, 100 * share)),
  );
  const last = strokes.at(-1).at(-1);
  if (last && Math.hypot(point[0] - last[0], point[1] - last[1]) < 1) return;
  strokes.at(-1).push(point);
  if (!isScheduled) requestAnimationFrame(show);
  isScheduled = true;
}

pad.onpointerdown = (event) => {
  if (pointer !== null || event.button !== 0) return;
  pointer = event.pointerId;
  pad.setPointerCapture(pointer);
  strokes.push([]);
  extend(event);
};
pad.onpointermove = extend;
pad.onpointerup = pad.onpointercancel = (event) => {
  if (event.pointerId === pointer) pointer = null;
};
document.querySelector('#clear').onclick = () => {
  [strokes, pointer] = [[], null];
  show();
};

show();
try {
  const [{ Instance, Program }, response] = await Promise.all([import('./wick.js'), fetch('digits.wick')]);
  classifier = new Instance(new Program(await response.arrayBuffer()));
  status.hidden = true;
  show();
} catch (error) {
  Object.assign(status, { className: 'failure', textContent: `The classifier could not be loaded: ${error.message}` });
}
