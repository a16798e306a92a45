"use strict";

const REFRESH_MS = 500;
const INVALID_PIXEL = [74, 32, 84, 255];
const STATE_CLASSES = {working: "ok", idle: "", starting: "warning", stopping: "warning"};

const getElement = (id) => document.getElementById(id);
const getColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const formatInteger = (count) => Math.round(count).toLocaleString("en-US");
const formatCompact = (value) =>
  (Math.abs(value) >= 1000 ? formatInteger(value) : String(Number(value.toPrecision(3))));
const formatSigned = (value) => (value < 0 ? "\u2212" : "+") + Math.abs(value).toFixed(2);
const formatName = (name) => name.replaceAll("_", " ");
const formatTime = (date) =>
  date.toLocaleString("en-GB", {weekday: "short", hour: "2-digit", minute: "2-digit", second: "2-digit"});

function formatDuration(seconds) {
  for (const [unit, length] of [["days", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * length) return `${formatInteger(seconds / length)} ${unit}`;
  }
  return `${formatInteger(seconds)} s`;
}

function formatBytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${formatCompact(count / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

// Uses textContent, so that the daemon's strings are never parsed as HTML. Skips unchanged text to keep a selection.
function setText(id, text) {
  if (getElement(id).textContent !== text) getElement(id).textContent = text;
}

function setGauge(id, text, note, className) {
  setText(id, text);
  setText(`${id}-note`, note);
  getElement(id).className = className || "";
}

function showState(state, errorMessage) {
  setText("state", formatName(state));
  getElement("state").className = STATE_CLASSES[state] ?? "error";
  setText("error-message", errorMessage);
  getElement("error-message").hidden = !errorMessage;
  document.title = `${errorMessage ? "\u26a0 " : ""}${formatName(state)} \u00b7 driftd`;
}

function showDisk({state, disk: {free_bytes: freeBytes, seconds_left: secondsLeft}}) {
  if (state === "starting") setGauge("disk", "\u2013", "not yet known");
  else if (freeBytes === null) setGauge("disk", "\u2013", "not accessible", "warning");
  else if (secondsLeft === null) setGauge("disk", formatBytes(freeBytes), "nothing is being written");
  else setGauge("disk", formatDuration(secondsLeft), `${formatBytes(freeBytes)} free`,
                secondsLeft < 600 ? "error" : secondsLeft < 3600 && "warning");
}

// The daemon counts a refused frame as dropped and as rejected too.
function showLosses({missing, dropped, rejected, refused}) {
  const causes = Object.entries({missing, dropped: dropped - refused, refused, rejected: rejected - refused})
                       .filter(([, count]) => count);
  const losses = causes.reduce((sum, [, count]) => sum + count, 0);
  setGauge("losses", formatInteger(losses),
           causes.map(([name, count]) => `${formatInteger(count)} ${name}`).join(", ") || "none", losses && "error");
}

let shownWarnings = "";
function showWarnings(warnings) {
  if (shownWarnings === JSON.stringify(warnings)) return;
  shownWarnings = JSON.stringify(warnings);
  getElement("warnings").replaceChildren(...warnings.reverse().map(({time, text}) => {
    const item = document.createElement("li");
    item.append(Object.assign(document.createElement("time"), {textContent: formatTime(new Date(1000 * time))}), text);
    return item;
  }));
}

function showStatus(status, {latest, age_s: age}) {
  const {frames, rates} = status;
  showState(status.state, status.trouble);
  setText("file", status.file);
  setText("device", status.device.name && `${status.device.gpu ? "GPU" : "CPU"} ${status.device.name}`);
  setGauge("written", formatInteger(frames.written),
           `${formatInteger(frames.received)} received, ${formatInteger(frames.calibration)} calibration`);
  setGauge("rate", formatCompact(rates.written), latest && !rates.received
    ? `latest frame ${formatDuration(age)} ago`
    : `${formatCompact(rates.received)} in, ${formatBytes(rates.bytes_out)}/s to disk`);
  setGauge("unaligned", formatInteger(frames.unaligned),
           latest ? `latest frame: ${formatName(latest.status)}` : "no frame yet",
           frames.unaligned && "warning");
  setGauge("miscalibrated", formatInteger(frames.miscalibrated), frames.miscalibrated ? "see the warnings" : "none",
           frames.miscalibrated && "warning");
  showLosses(frames);
  setGauge("queue", `${formatInteger(100 * status.queue_fill)}%`,
           `${formatInteger(frames.in_flight)} in flight, ${status.senders} connected`,
           status.queue_fill > 0.8 && "warning");
  showDisk(status);
  showWarnings(status.warnings);
}

async function fetchResource(path) {
  const response = await fetch(path, {signal: AbortSignal.timeout(5000)});
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response;
}

// A thumbnail has one byte per pixel: 0 is invalid, and 1 to 255 map linearly from `low` to `high`.
async function showThumbnail(name, label) {
  const response = await fetchResource(`picture/${name}`);
  const levels = new Uint8Array(await response.arrayBuffer());
  const canvas = getElement(name);
  if (!levels.length) {
    canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
    setText(`${name}-note`, "none");
    return;
  }
  const [rowCount, columnCount, frameRowCount, frameColumnCount, low, high] =
    response.headers.get("X-Picture").split(" ").map(Number);
  const image = new ImageData(columnCount, rowCount);
  levels.forEach((level, index) => image.data.set(level ? [level, level, level, 255] : INVALID_PIXEL, 4 * index));
  Object.assign(canvas, {width: columnCount, height: rowCount}).getContext("2d").putImageData(image, 0, 0);
  setText(`${name}-note`,
          `${label} \u00b7 ${frameRowCount} \u00d7 ${frameColumnCount} \u00b7 ${formatCompact(low)} to ${formatCompact(high)}`);
}

let shownThumbnailKey = "";
async function showThumbnails({latest, pictured: frameNumber}) {
  const thumbnailKey = latest ? `${latest.series} ${frameNumber} ${latest.reference}` : "none";
  if (thumbnailKey === shownThumbnailKey) return;
  await Promise.all([showThumbnail("raw", `frame ${frameNumber}`), showThumbnail("corrected", `frame ${frameNumber}`),
                     showThumbnail("reference", `number ${latest?.reference}`)]);
  shownThumbnailKey = thumbnailKey;
}

// Returns about `count` ticks from `min` to `max`, at a step of 1, 2 or 5 times a power of ten, and at least `minStep`.
function computeTicks(min, max, count, minStep) {
  const rawStep = Math.max((max - min) / count, minStep);
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rawStep))).find((size) => size >= rawStep);
  const first = Math.ceil(min / step);
  return Array.from({length: Math.floor(max / step) - first + 1}, (_, index) => (first + index) * step || 0);
}

function drawAxes(context, box, xAxis, yAxis) {
  Object.assign(context, {font: "11px system-ui, sans-serif", fillStyle: getColour("muted"),
                          textBaseline: "middle", textAlign: "right"});
  const yTicks = computeTicks(yAxis.min, yAxis.max, Math.max(2, (box.bottom - box.top) / 22), 0);
  for (const value of yTicks) context.fillText(formatCompact(value), box.left - 8, yAxis.toPixel(value));
  context.textAlign = "center";
  for (const value of computeTicks(xAxis.min, xAxis.max, (box.right - box.left) / 90, 1)) {
    context.fillText(formatInteger(value), xAxis.toPixel(value), box.bottom + 12);
  }
  context.fillStyle = getColour("border");
  for (const value of yTicks) context.fillRect(box.left, Math.round(yAxis.toPixel(value)), box.right - box.left, 1);
}

const makeAxis = (min, max, from, to) => ({min, max, toPixel: (value) => from + (to - from) * (value - min) / (max - min)});

// A span summarises one frame or, in a long series, many: the curve then covers their minimum and maximum.
function drawDrift(rows) {
  const canvas = getElement("drift");
  const {clientWidth: width, clientHeight: height} = canvas;
  const context = Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio}).getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const spans = rows.map(([first, last, , unaligned, ...shifts]) =>
    ({first, last, unaligned, x: shifts.slice(0, 2), y: shifts.slice(2)}))
    .sort((left, right) => left.first - right.first);
  const shifts = spans.flatMap(({x, y}) => [...x, ...y]);
  const [min, max] = [Math.min(-0.1, ...shifts), Math.max(0.1, ...shifts)];
  const start = spans[0]?.first ?? 0;
  const box = {left: 44, right: width - 24, top: 6, bottom: height - 20};
  const xAxis = makeAxis(start, Math.max(start + 10, ...spans.map(({last}) => last)), box.left, box.right);
  const yAxis = makeAxis(min - 0.08 * (max - min), max + 0.08 * (max - min), box.bottom, box.top);
  drawAxes(context, box, xAxis, yAxis);

  Object.assign(context, {fillStyle: getColour("error"), globalAlpha: 0.4});
  context.beginPath();
  for (const {first, last} of spans.filter(({unaligned}) => unaligned)) {
    context.rect(xAxis.toPixel(first - 0.5), box.top,
                 Math.max(2, xAxis.toPixel(last + 1) - xAxis.toPixel(first)), box.bottom - box.top);
  }
  context.fill();
  for (const name of ["x", "y"]) {
    Object.assign(context, {strokeStyle: getColour(name), globalAlpha: 1, lineWidth: 1.5, lineJoin: "round"});
    context.beginPath();
    for (const span of spans) {
      const x = xAxis.toPixel((span.first + span.last) / 2);
      span[name].forEach((shift) => context.lineTo(x, yAxis.toPixel(shift)));
    }
    context.stroke();
  }
}

let shownDrift = [];
function showSeries({latest, drift}) {
  setText("shift-x", `x ${latest ? formatSigned(latest.shift_x) : ""}`);
  setText("shift-y", `y ${latest ? formatSigned(latest.shift_y) : ""}`);
  setText("uncertainty", latest?.uncertainty ? `\u00b1 ${latest.uncertainty.toPrecision(2)}` : "");
  shownDrift = drift;
  drawDrift(drift);
}

let lastResponseTime = new Date();
async function refreshPage() {
  try {
    const [status, series] =
      await Promise.all(["status", "series"].map(async (path) => (await fetchResource(path)).json()));
    lastResponseTime = new Date();
    document.body.className = "";
    showStatus(status, series);
    showSeries(series);
    if (!document.hidden) await showThumbnails(series);
  } catch {
    document.body.className = "stale";
    shownThumbnailKey = "";
    showState("no_response", `No response from the daemon since ${formatTime(lastResponseTime)}. The values shown are from that time.`);
  }
  setTimeout(refreshPage, REFRESH_MS);
}

new ResizeObserver(() => drawDrift(shownDrift)).observe(getElement("chart"));
refreshPage();
