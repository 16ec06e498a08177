'use strict';

const POLL_MS = 1000;
const POINTS = 60; // in a chart
const $ = (id) => document.getElementById(id);

// Every text reaches the page through append, which never reads it as markup.
function el(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const tag = (tone, text) => el('span', `tag ${tone}`, text);
const strong = (text) => el('span', 'name', text);
const count = (n) => n.toLocaleString('en-US');
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const rate = (n) => (n < 10 ? n.toFixed(1) : count(Math.round(n)));
const clock = (time) => (time ? new Date(time).toLocaleTimeString('en-GB') : '');
const unknown = () => tag('warn', 'unknown');

function duration(ns) {
  const units = [[3600e9, 'h'], [60e9, 'min'], [1e9, 's'], [1e6, 'ms'], [1e3, 'µs']];
  const [size, unit] = units.find(([size]) => ns >= size) ?? [1, 'ns'];
  return `${Number((ns / size).toPrecision(3))} ${unit}`;
}

// section is a titled table, or nothing if it has no rows. A heading that starts with # is that of numbers.
function section(title, headings, rows) {
  if (!rows?.length) return '';
  const align = (i) => (headings[i].startsWith('#') ? 'number' : '');
  const head = el('tr', '', ...headings.map((heading, i) => el('th', align(i), heading.replace('#', ''))));
  const body = rows.map((cells) => el('tr', '', ...cells.map((cell, i) => el('td', align(i), ...[cell].flat()))));
  return el('section', '', el('h2', '', title), el('table', '', el('thead', '', head), el('tbody', '', ...body)));
}

// chart draws values from zero up, with a gap for each that is not a number, beside the latest one.
function chart(values, format, top) {
  const known = values.filter(Number.isFinite);
  if (!known.length) return '';
  top ??= Math.max(...known) || 1;
  const point = (v, i) => `${i / Math.max(values.length - 1, 1)},${1 - v / top}`;
  const steps = values.map((v, i) => (Number.isFinite(v) ? `${Number.isFinite(values[i - 1]) ? 'L' : 'M'}${point(v, i)}h0` : ''));
  const [svg, path, title] = ['svg', 'path', 'title'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag));
  svg.setAttribute('viewBox', '0 0 1 1');
  svg.setAttribute('preserveAspectRatio', 'none');
  path.setAttribute('d', steps.join(''));
  title.append(`${format(Math.min(...known))} to ${format(Math.max(...known))}`);
  svg.append(title, path);
  return el('span', 'chart', el('span', '', Number.isFinite(values.at(-1)) ? format(values.at(-1)) : '–'), svg);
}

// series holds, for each chart, what happened between one report and the next.
const series = new Map();
const idOf = (op) => JSON.stringify([op.layer, op.name, op.action, op.policy]);
const valuesOf = (id, field) => (series.get(id) ?? []).map((point) => point[field]);
const extend = (id, point) => series.set(id, [...(series.get(id) ?? []), point].slice(-POINTS));

function remember(before, report) {
  if (before?.since !== report.since) return series.clear(); // another process is answering
  const seconds = (new Date(report.time) - new Date(before.time)) / 1000;
  const earlier = new Map(before.operations.map((op) => [idOf(op), op]));
  for (const op of report.operations) {
    const grown = (field) => (op[field] ?? 0) - (earlier.get(idOf(op))?.[field] ?? 0);
    extend(idOf(op), { rate: grown('calls') / seconds, hits: grown('hits') / grown('lookups'), mean: grown('total') / grown('calls') });
  }
  for (const node of report.nodes ?? []) extend(`node ${node.name}`, { trip: node.up ? node.roundTrip : NaN });
  for (const queue of report.queues ?? []) extend(`queue ${queue.name}`, { queued: queue.unknown ? NaN : queue.queued });
}

const tones = {
  local_hit: 'good', redis_hit: 'good', closed: 'good',
  refused: 'warn', fallback: 'warn', 'half-open': 'warn', WARN: 'warn',
  unavailable: 'bad', error: 'bad', panic: 'bad', open: 'bad', ERROR: 'bad',
};
const toneOf = (word) => tones[word] ?? 'quiet';

function methods(report) {
  const wanted = $('filter').value.trim().toLowerCase();
  const shown = report.operations.filter((op) => `${op.name} ${op.layer} ${op.action}`.toLowerCase().includes(wanted));
  const rows = shown.map((op) => [
    [strong(op.name), ' ', el('span', 'quiet', `${op.layer} ${op.action}`), el('div', 'policy', op.policy ?? '')],
    count(op.calls),
    Object.entries(op.outcomes ?? {}).sort((a, b) => b[1] - a[1]).map(([word, n]) => tag(toneOf(word), `${word.replace('_', ' ')} ${count(n)}`)),
    op.hitRatio === undefined ? '' : percent(op.hitRatio),
    op.calls ? duration(op.p50) : '',
    op.calls ? duration(op.p99) : '',
    chart(valuesOf(idOf(op), 'rate'), rate),
    chart(valuesOf(idOf(op), 'hits'), percent, 1),
    chart(valuesOf(idOf(op), 'mean'), duration),
  ]);
  const headings = ['Method and policy', '#Calls', 'Outcomes', '#Hit ratio', '#p50', '#p99', '#Calls/s now', '#Hits now', '#Mean now'];
  return section('Methods', headings, rows) || el('section', 'quiet', wanted ? 'No method matches the filter.' : 'This Kit has no methods yet.');
}

function health(node) {
  if (!node.up) return tag('bad', 'down');
  return node.readOnly ? tag('bad', 'read-only') : tag('good', 'up');
}

function feedState(feed) {
  if (feed.unknown) return unknown();
  return [feed.running ? tag('good', 'running') : tag('warn', 'not running'), feed.ready ? '' : tag('warn', 'not ready'), el('div', 'bad', feed.problem ?? '')];
}

function instances(service) {
  if (!service.instances.length) return [[strong(service.name), tag('bad', 'no instance'), '']];
  return service.instances.map((i) => [strong(service.name), i.id === i.addr ? i.addr : `${i.id} at ${i.addr}`, count(i.weight)]);
}

const sharers = (limiter) => [strong(limiter.name), el('span', 'quiet', `${count(limiter.instances)} on this limiter`), ''];
const pressing = (n, tone) => (n ? tag(tone, count(n)) : '0');

const state = ({ nodes, pool, evictions, effects, breakers, queues, feeds, services, limiters }) => [
  section('Redis', ['Node', 'Health', '#Outages', '#Round trip'], nodes?.map((n) => [
    strong(n.name), health(n), count(n.outages), chart(valuesOf(`node ${n.name}`, 'trip'), duration),
  ])),
  section('Connections and backlog', ['#Used', '#Idle', '#Waits', '#Timeouts', '#Evictions', '#Effects'], [[
    count(pool.used), count(pool.idle), count(pool.waits), pressing(pool.timeouts, 'warn'), pressing(evictions, 'warn'), pressing(effects, 'warn'),
  ]]),
  section('Breakers', ['Name', 'State', '#Open by key'], breakers?.map((b) => [
    strong(b.name), tag(toneOf(b.state), b.state), b.parts ? [pressing(b.openParts, 'bad'), ` of ${count(b.parts)}`] : '',
  ])),
  section('Write-behind queues', ['Name', '#Queued', '#Oldest', '#Dead'], queues?.map((q) => (q.unknown ? [strong(q.name), unknown(), '', ''] : [
    strong(q.name), chart(valuesOf(`queue ${q.name}`, 'queued'), count) || count(q.queued), q.queued ? duration(q.age) : '', pressing(q.dead, 'bad'),
  ]))),
  section('Read-model feeds', ['Name', 'State', '#Lag', '#Updated'], feeds?.map((f) => [
    strong(f.name), feedState(f), f.updated ? duration(f.lag) : '', clock(f.updated),
  ])),
  section('Instances', ['Of', 'Address', '#Weight'], [...(services ?? []).flatMap(instances), ...(limiters ?? []).map(sharers)]),
];

const problems = ({ queues, events }) => [
  section('Newest dead letters', ['Queue', 'Method', 'Error', '#Time'], queues?.flatMap((q) => (q.letters ?? []).map((l) => [
    strong(q.name), l.method, l.error, clock(l.time),
  ]))),
  section('Events', ['Kind', 'Subject', '#Times', 'Latest', '#Time'], events?.map(({ kind, subject, total, last }) => [
    tag(toneOf(last?.level), kind), subject, count(total), [last?.message ?? '', el('div', 'quiet', last?.error ?? '')], clock(last?.time),
  ])),
];

let latest;
let paused = false;

function draw() {
  if (!latest) return;
  document.title = `rediskit: ${latest.namespace}`;
  $('namespace').textContent = latest.namespace;
  $('state').replaceChildren(...state(latest));
  $('methods').replaceChildren(methods(latest));
  $('problems').replaceChildren(...problems(latest));
}

function say(tone, text) {
  $('status').className = tone;
  $('status').textContent = text;
}

async function refresh() {
  // Built from parts, since fetch refuses an address that holds a user and password.
  const url = new URL(location.origin + location.pathname + location.search);
  url.searchParams.set('format', 'json');
  const response = await fetch(url, { signal: AbortSignal.timeout(30 * POLL_MS) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  const report = await response.json();
  remember(latest, report);
  latest = report;
  say('', `This instance, counted for ${duration((new Date(report.time) - new Date(report.since)) * 1e6)}. Updated ${clock(report.time)}.`);
  if (getSelection().isCollapsed) draw(); // drawing would drop the text that is being copied
}

async function poll() {
  if (!paused) await refresh().catch((error) => say('bad', `The service does not answer (${error.message}). These figures are old.`));
  setTimeout(poll, POLL_MS);
}

$('filter').addEventListener('input', draw);
$('pause').addEventListener('click', ({ target }) => {
  paused = !paused;
  target.textContent = paused ? 'Resume' : 'Pause';
  target.setAttribute('aria-pressed', paused);
});
poll();
