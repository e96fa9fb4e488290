// The panel that lists and times the methods of any .wick file.
import { element } from './element.js';

const report = document.querySelector('#report');
const picker = document.querySelector('#picker');

/** A file in a worker of its own, which answers one request at a time. */
class Session {
  #worker = new Worker(new URL('worker.js', import.meta.url), { type: 'module' });

  ask(request, argument) {
    return new Promise((resolve, reject) => {
      this.#worker.onmessage = ({ data }) => ('failure' in data ? reject(new Error(data.failure)) : resolve(data.value));
      this.#worker.onerror = (event) => reject(new Error(event.message ?? 'the worker did not start'));
      this.#worker.postMessage([request, argument]);
    });
  }

  end() {
    this.#worker.terminate();
  }
}

let session;

function scaled(value, units) {
  const step = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(value) / 3)));
  return `${Number((value / 1000 ** step).toPrecision(3))} ${units[step]}`;
}
const bytes = (count) => scaled(count, ['bytes', 'kB', 'MB', 'GB']);
const duration = (milliseconds) => scaled(milliseconds * 1e6, ['ns', 'µs', 'ms', 's']);
const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

function rows(kind, tensors) {
  return tensors.map(({ name, dtype, shape, dynamic, hasDefault }) => {
    const sizes = shape.map((size, dim) => (dynamic[dim] ? `${dynamic[dim]} ≤ ${size}` : size));
    const type = `${dtype}[${sizes.join(', ')}]${hasDefault ? ', optional' : ''}`;
    return element('tr', {}, ...[kind, name, type].map((textContent) => element('td', { textContent })));
  });
}

function methodCard(file, { name, inputs, outputs }, method) {
  const required = inputs.slice(0, inputs.findLastIndex((input) => !input.hasDefault) + 1);
  const fields = new Map();
  for (const { shape, dynamic } of required) {
    dynamic.forEach((label, dim) => {
      if (label) fields.set(label, element('input', { type: 'number', min: 0, max: shape[dim], value: shape[dim], required: true }));
    });
  }
  const timing = element('output');
  const button = element('button', { textContent: 'Time' });

  async function time(event) {
    event.preventDefault();
    if (button.textContent === 'Stop') return open(file);
    const others = [...report.querySelectorAll('button')].filter((other) => other !== button);
    const show = (isRunning, className, textContent) => {
      for (const other of others) other.disabled = isRunning;
      button.textContent = isRunning ? 'Stop' : 'Time';
      Object.assign(timing, { className, textContent });
    };
    const sized = required.map(({ dtype, shape, dynamic }) => ({
      dtype,
      shape: shape.map((bound, dim) => Math.min(bound, fields.get(dynamic[dim])?.valueAsNumber ?? bound)),
    }));
    show(true, 'muted', 'Running…');
    try {
      const { calls, milliseconds } = await session.ask('time', { method, inputs: sized });
      show(false, 'measured', `${duration(milliseconds)} a call`);
      timing.append(element('small', { className: 'muted' }, ` mean of ${calls.toLocaleString('en')}, on zeros`));
    } catch (error) {
      show(false, 'failure', error.message);
    }
  }

  const labels = [...fields].map(([label, field]) => element('label', {}, element('span', { textContent: label }), field));
  return element(
    'form',
    { className: 'method', onsubmit: time },
    element('h4', { textContent: name }),
    element('table', {}, ...rows('in', inputs), ...rows('out', outputs)),
    element('footer', {}, button, ...labels, timing),
  );
}

async function open(file) {
  session?.end();
  session = new Session();
  const title = element('h3', { textContent: file.name });
  const say = (className, textContent) => report.replaceChildren(title, element('p', { className, textContent }));
  say('muted', 'Loading…');
  try {
    const { arenaBytes, methods, slots } = await session.ask('load', file);
    const facts = [bytes(file.size), counted(methods.length, 'method'), counted(slots.length, 'slot')];
    say('muted', `${facts.join(' · ')} · an arena of ${bytes(arenaBytes)}`);
    const cards = methods.map((method, index) => methodCard(file, method, index));
    if (slots.length) cards.push(element('div', { className: 'method' }, element('table', {}, ...rows('slot', slots))));
    report.append(element('div', { className: 'methods' }, ...cards));
  } catch (error) {
    say('failure', `This file could not be loaded: ${error.message}`);
  }
}

picker.onchange = () => {
  if (picker.files.length) open(picker.files[0]);
  picker.value = '';
};
document.querySelector('#sample').onclick = async () => {
  open(new File([await (await fetch('digits.wick')).blob()], 'digits.wick'));
};

// The whole window takes the drop, since a browser would leave the page for a file that misses.
for (const type of ['dragover', 'dragleave', 'drop']) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle('dragging', type === 'dragover');
    if (type === 'drop' && event.dataTransfer.files.length) open(event.dataTransfer.files[0]);
  });
}
