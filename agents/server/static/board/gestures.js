// Turns mouse, pen and touch events into taps, hovering, panning and zooming.

const TAP_PIXELS = 8; // A press that moves further is a drag.
const WHEEL_PIXELS = 500; // Scrolling this far zooms by a factor of e.
const PINCH_WHEEL_PIXELS = 100; // A touchpad's pinch comes as small scrolls with Ctrl.
const PIXELS_PER_LINE = 30;

const gap = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);

export function watchGestures(canvas, { press, tap, hover, pan, zoom }) {
  const pressed = new Map(); // pointer id -> its latest point
  let isTap = false;

  function pointIn(event) {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  function drag(id, from, to) {
    const [, other] = [...pressed].find(([each]) => each !== id) ?? [];
    if (other) zoom(gap(to, other) / gap(from, other) || 1, other);
    pan((to[0] - from[0]) / pressed.size, (to[1] - from[1]) / pressed.size);
    pressed.set(id, to);
  }

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, pointIn(event));
    isTap = pressed.size === 1;
    press(pointIn(event));
  };

  canvas.onmousedown = (event) => {
    if (event.detail > 1) isTap = false; // A double click is one tap.
  };

  canvas.onpointermove = (event) => {
    const [from, to] = [pressed.get(event.pointerId), pointIn(event)];
    if (event.pointerType !== "touch") hover(to);
    if (!from) return;
    isTap &&= gap(from, to) <= TAP_PIXELS;
    if (!isTap) drag(event.pointerId, from, to);
  };

  canvas.onpointerup = (event) => {
    const point = pressed.get(event.pointerId);
    pressed.delete(event.pointerId);
    if (point && isTap) tap(event.pointerType === "touch");
  };

  canvas.onpointercancel = (event) => pressed.delete(event.pointerId);

  canvas.onpointerleave = (event) => {
    if (event.pointerType !== "touch") hover(null);
  };

  canvas.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? PIXELS_PER_LINE : 1);
    const isPinch = event.ctrlKey && Math.abs(pixels) < PIXELS_PER_LINE;
    zoom(Math.exp(-pixels / (isPinch ? PINCH_WHEEL_PIXELS : WHEEL_PIXELS)), pointIn(event));
  };
}
